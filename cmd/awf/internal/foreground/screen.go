package foreground

import (
	"io"
	"sync"
	"time"

	"github.com/awf/awf/internal/tty"
)

// restoreLimit bounds the wait for a screen that has stopped taking output.
const restoreLimit = time.Second

// screen shows a terminal's output, and can undo what that did to its modes.
type screen struct {
	mu      sync.Mutex
	out     io.Writer
	modes   tty.Modes
	midLine bool
}

// A restorer is where [Attach] sends output.
type restorer interface {
	io.Writer
	// restore is called after the last output that is wanted. Unless that was all
	// of it, a message will follow, which needs a line of its own.
	restore(complete bool)
}

func newScreen(out io.Writer) restorer {
	if terminalOf(out) == nil {
		return redirected{Writer: out}
	}
	return &screen{out: out}
}

func (s *screen) Write(output []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.out.Write(output)
	if n > 0 {
		_, _ = s.modes.Write(output[:n])
		s.midLine = output[n-1] != '\n'
	}
	return n, err
}

func (s *screen) restore(complete bool) {
	restored := make(chan struct{})
	go func() {
		defer close(restored)
		s.mu.Lock()
		defer s.mu.Unlock()
		reset := s.modes.Reset()
		if s.midLine && !complete {
			reset += "\r\n"
		}
		_, _ = io.WriteString(s.out, reset) // It fails only for a terminal that has gone.
		s.out = io.Discard
	}()
	select {
	case <-restored:
	case <-time.After(restoreLimit):
	}
}

// redirected is a file or a pipe, which gets the output and nothing else.
type redirected struct{ io.Writer }

func (redirected) restore(bool) {}
