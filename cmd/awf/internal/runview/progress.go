package runview

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/text"
)

// Progress prints a run's events as lines. On a terminal it keeps one more line
// below them that says what is under way. It is safe for concurrent use.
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

	since        time.Time
	stage        string
	items, saved int
	agents       map[string]string // what each busy one is doing
}

// NewProgress starts a view, which must be closed.
func NewProgress(out io.Writer) *Progress {
	p := &Progress{out: out, since: time.Now(), agents: map[string]string{}, stop: func() {}}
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
				_, _ = p.Write(nil) // This redraws the status line.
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

// Event updates the status line, and prints the event if it is notable.
func (p *Progress) Event(e engine.Event) {
	p.mu.Lock()
	switch e.Type {
	case engine.EventStageStarted:
		p.stage = e.Stage
		p.since = e.Time
		p.items = e.Items
		p.saved = 0
	case engine.EventItemSaved:
		p.saved++
	case engine.EventStageSaved, engine.EventStageFailed:
		p.stage = ""
		p.since = e.Time
		p.items = 0
	case engine.EventTurnStarted, engine.EventToolEnded:
		p.agents[e.Agent] = "working"
	case engine.EventToolCalled:
		p.agents[e.Agent] = "in " + e.Name
	case engine.EventTurnEnded:
		p.agents[e.Agent] = "waiting"
	case engine.EventOperationEnded:
		delete(p.agents, e.Agent)
	}
	p.mu.Unlock()
	if line, notable := Describe(e); notable {
		fmt.Fprintln(p, line)
	}
}

// Write prints whole lines above the status line.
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
		fmt.Fprint(p.out, "\r\x1b[K")
		p.drawn = false
	}
}

func (p *Progress) draw() {
	if p.terminal == nil || p.paused > 0 {
		return
	}
	parts := []string{fmt.Sprintf("[%v] %s", time.Since(p.since).Truncate(time.Second), p.stage)}
	if p.items > 0 {
		parts = append(parts, fmt.Sprintf("%d done, of %d", p.saved, p.items))
	}
	for _, key := range slices.Sorted(maps.Keys(p.agents)) {
		parts = append(parts, key+": "+p.agents[key])
	}
	width, _, _ := term.GetSize(int(p.terminal.Fd()))
	// Wrapping is off meanwhile, in case wide characters overflow the line.
	status := text.Escape(strings.Join(parts, " | "))
	fmt.Fprintf(p.out, "\x1b[?7l\x1b[2m%.*s\x1b[m\x1b[?7h", max(width-1, 20), status)
	p.drawn = true
}

// Pause takes the status line away, for a prompt, until resume is called.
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

// Close takes the status line away for good.
func (p *Progress) Close() {
	p.stop()
	p.Pause()
}
