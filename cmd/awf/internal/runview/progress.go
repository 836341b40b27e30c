package runview

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/text"
)

// Progress prints a run's events as lines. On a terminal it keeps a few status lines
// below them that say what is under way. It is safe for concurrent use.
type Progress struct {
	terminal *os.File // nil for plain lines
	stop     func()

	mu     sync.Mutex
	out    io.Writer
	paused int
	drawn  bool
	lent   bool
	held   []byte // what was printed while the terminal was lent
	last   string // what was printed last

	activity *activity
}

// NewProgress starts a view, which must be closed.
func NewProgress(out io.Writer) *Progress {
	p := &Progress{out: out, activity: newActivity(), stop: func() {}}
	if !cli.IsTerminal(out) || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return p
	}
	p.terminal = out.(*os.File)
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		ticks := time.Tick(time.Second)
		for {
			select {
			case <-ticks:
				_, _ = p.Write(nil) // This redraws the status lines.
			case <-done:
				return
			}
		}
	})
	p.stop = sync.OnceFunc(func() {
		close(done)
		ticking.Wait()
	})
	return p
}

// Event updates the status lines, and prints the event if it is notable.
func (p *Progress) Event(e engine.Event) {
	p.mu.Lock()
	if p.terminal != nil {
		p.activity.apply(e)
	}
	p.mu.Unlock()
	if line, notable := describeEvent(e); notable {
		fmt.Fprintln(p, line)
	}
}

// Recall is an [engine.Holder] that reads the earlier attempts, so that the items they saved count as done.
func (p *Progress) Recall(port *engine.Port) (notify func(engine.Event), release func()) {
	if p.terminal == nil {
		return nil, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.activity = newActivity()
	// The engine has just read this log without an error.
	_ = port.Record().Events(context.Background(), false, func(e engine.Event) error {
		p.activity.apply(e)
		return nil
	})
	return nil, nil
}

// Write prints whole lines above the status lines.
func (p *Progress) Write(lines []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lent {
		p.held = append(p.held, lines...)
		return len(lines), nil
	}
	p.erase()
	defer p.draw()
	if len(lines) == 0 {
		return 0, nil
	}
	p.last = string(lines)
	return p.out.Write(lines)
}

func (p *Progress) erase() {
	if p.drawn {
		fmt.Fprint(p.out, "\r\x1b[J")
		p.drawn = false
	}
}

func (p *Progress) draw() {
	if p.terminal == nil || p.paused > 0 {
		return
	}
	width, height, _ := term.GetSize(int(p.terminal.Fd()))
	// A third of the screen is left to the lines above.
	lines := p.activity.lines(time.Now(), height*2/3)
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.*s", max(width-1, 20), text.Escape(line))
	}
	// Wrapping is off meanwhile, in case wide characters overflow a line. The cursor goes back to
	// the first line, from where erasing works even if the terminal has been resized.
	back := "\r" + strings.Repeat("\x1b[A", len(lines)-1)
	fmt.Fprintf(p.out, "\x1b[?7l\x1b[2m%s\x1b[m\x1b[?7h%s", strings.Join(lines, "\r\n"), back)
	p.drawn = true
}

// Pause takes the status lines away, for a prompt, until resume is called.
func (p *Progress) Pause() (resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.paused++
	p.erase()
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.paused--
	}
}

// Lend leaves the terminal to a login's prompt, and holds lines back, until takeBack is called.
func (p *Progress) Lend() (takeBack func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.lent = true
	p.last = ""
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.lent = false
		_, _ = p.out.Write(p.held) // Nobody could be told of a failure.
		p.held = nil
	}
}

// Close takes the status lines away for good.
func (p *Progress) Close() {
	p.stop()
	p.Pause()
}
