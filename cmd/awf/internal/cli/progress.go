package cli

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/awf/awf/internal/text"
)

// Bar counts bytes. It appears at the first Set, and is gone after Close. It is
// safe for concurrent use.
type Bar struct {
	out   io.Writer
	label string
	shown bool

	mu     sync.Mutex
	screen *mpb.Progress
	bar    *mpb.Bar
}

// CanDraw reports whether out is a terminal on which progress may be drawn.
func CanDraw(out io.Writer) bool {
	return IsTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// NewBar returns a bar for out.
func NewBar(out io.Writer, label string) *Bar {
	return &Bar{out: out, label: fmt.Sprintf("%.30s", text.Escape(label)), shown: CanDraw(out)}
}

// Set moves the bar. A total of zero is unknown.
func (b *Bar) Set(done, total int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.shown {
		return
	}
	if b.screen == nil {
		b.screen = mpb.New(mpb.WithOutput(b.out))
		counters := decor.Counters(decor.SizeB1024(0), "% .1f / % .1f  ")
		speed := decor.AverageSpeed(decor.SizeB1024(0), "% .1f")
		b.bar = b.screen.AddBar(0, mpb.PrependDecorators(decor.Name(b.label)), mpb.AppendDecorators(counters, speed))
	}
	b.bar.SetTotal(max(done, total), false)
	b.bar.SetCurrent(done)
}

// Write prints whole lines above the bar.
func (b *Bar) Write(lines []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.screen == nil {
		return b.out.Write(lines)
	}
	return b.screen.Write(lines)
}

// Close removes the bar. A later Set brings it back.
func (b *Bar) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.screen != nil {
		b.bar.Abort(true)
		b.screen.Wait()
		b.screen = nil
	}
}
