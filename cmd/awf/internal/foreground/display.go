package foreground

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/tty"
)

// restoreLimit bounds the wait for a screen that has stopped taking output.
const restoreLimit = time.Second

// display shows a terminal's output, and can undo what that did to its modes.
type display struct {
	mu      sync.Mutex
	out     io.Writer
	modes   tty.Modes
	midLine bool
	link    *resume.Monitor
}

// A restorer is where [Attach] sends output.
type restorer interface {
	io.Writer
	// follow shows the status of the link until ctx is done.
	follow(ctx context.Context)
	// pause is for [tty.Occupy].
	pause() (resume func())
	// restore is called after the last output that is wanted. Unless that was all
	// of it, a message will follow, which needs a line of its own.
	restore(complete bool)
}

func newDisplay(console Console) restorer {
	if terminalOf(console.Stdout) == nil {
		return redirected{Writer: console.Stdout}
	}
	return &display{out: console.Stdout, link: console.Link}
}

func (d *display) follow(ctx context.Context) {
	d.link.Follow(ctx, func(status resume.Status) { fmt.Fprintf(d, "awf: %s\r\n", status) })
}

func (d *display) pause() (resume func()) { return func() {} }

func (d *display) Write(output []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n, err := d.out.Write(output)
	if n > 0 {
		_, _ = d.modes.Write(output[:n])
		d.midLine = output[n-1] != '\n'
	}
	return n, err
}

func (d *display) restore(complete bool) {
	restored := make(chan struct{})
	go func() {
		defer close(restored)
		d.mu.Lock()
		defer d.mu.Unlock()
		reset := d.modes.Reset()
		if d.midLine && !complete {
			reset += "\r\n"
		}
		_, _ = io.WriteString(d.out, reset) // It fails only for a terminal that has gone.
		d.out = io.Discard
	}()
	select {
	case <-restored:
	case <-time.After(restoreLimit):
	}
}

// redirected is a file or a pipe, which gets the output and nothing else.
type redirected struct{ io.Writer }

func (redirected) follow(context.Context) {}
func (redirected) pause() (resume func()) { return func() {} }
func (redirected) restore(bool)           {}
