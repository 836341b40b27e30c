package fleet

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/tty"
)

// The progress line stands in the row below the cursor, which it leaves where it was. The system's ssh
// may be asking a question in the cursor's own row, and awf is not told of that.
const (
	// eraseBelow erases all that follows the cursor.
	eraseBelow = "\x1b[J"
	// enterRowBelow makes room for a row, saves the cursor, goes to that row and turns wrapping off.
	enterRowBelow = "\x1bD\x1bM\x1b7\x1b[B\r\x1b[?7l"
	// leaveRowBelow turns wrapping on and restores the cursor.
	leaveRowBelow = "\x1b[?7h\x1b8"
)

// progress counts targets in one line of a terminal. All its writes are made under the lock
// of the shared output.
type progress struct {
	terminal sharedStream
	release  func()

	mu                            sync.Mutex
	total, underWay, done, failed int
	// prompting says that a prompt has the terminal, and closed that the work has ended. Either hides the line.
	prompting, closed bool
	// postponed holds the output that arrived during a prompt, and postponedSize counts its bytes.
	postponed     []terminalWrite
	postponedSize int
}

// maxPostponed bounds the output that waits for a prompt to end. More is printed at once, since a
// writer that had to wait might be the one whose prompt it is.
const maxPostponed = 1 << 20

type terminalWrite struct {
	to   io.Writer
	data []byte
}

// showsProgress reports whether streams have room for a progress line. A program that reads stdout
// from a pipe may well write to the same terminal, and would mix its lines with that one.
func showsProgress(streams cli.Streams) bool {
	if !cli.CanDraw(streams.Stderr) {
		return false
	}
	file, ok := streams.Stdout.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0
}

// show makes the line appear on terminal, except while a prompt has the terminal, until
// [progress.close].
func (p *progress) show(terminal sharedStream) {
	p.terminal = terminal
	p.release = tty.Occupy(func() (resume func()) {
		p.update(func() { p.prompting = true })
		return func() {
			p.update(func() { p.prompting = false })
		}
	})
}

func (p *progress) close() {
	if p.release == nil {
		return
	}
	p.release()
	p.update(func() {
		p.prompting = false
		p.closed = true
	})
}

func (p *progress) started() {
	p.update(func() { p.underWay++ })
}

func (p *progress) ended(o outcome) {
	p.update(func() {
		p.underWay--
		switch {
		case o.code != 0:
			p.failed++
		case o.finished:
			p.done++
		}
	})
}

// update makes a change, and redraws the line if it is or was visible.
func (p *progress) update(change func()) {
	p.mu.Lock()
	wasPrompting := p.prompting
	change()
	visible := !wasPrompting || !p.prompting
	p.mu.Unlock()

	if visible && p.terminal.to != nil {
		// A failure cancels the whole run through onFailure.
		_ = p.terminal.exclusively(func() error {
			return p.redraw(p.takePostponed())
		})
	}
}

// redraw erases the line, makes the writes and draws the line again.
func (p *progress) redraw(writes []terminalWrite) error {
	if _, err := io.WriteString(p.terminal.to, eraseBelow); err != nil {
		return err
	}
	for _, write := range writes {
		if _, err := write.to.Write(write.data); err != nil {
			return err
		}
	}
	_, err := io.WriteString(p.terminal.to, p.drawing())
	return err
}

// postpone keeps a write for later, so that it does not land in a prompt, and reports whether it has.
func (p *progress) postpone(write terminalWrite) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.prompting || p.postponedSize+len(write.data) > maxPostponed {
		return false
	}
	p.postponed = append(p.postponed, terminalWrite{to: write.to, data: bytes.Clone(write.data)})
	p.postponedSize += len(write.data)
	return true
}

func (p *progress) takePostponed() []terminalWrite {
	p.mu.Lock()
	defer p.mu.Unlock()
	writes := p.postponed
	p.postponed = nil
	p.postponedSize = 0
	return writes
}

// drawing returns what draws the line, or nothing while it is hidden.
func (p *progress) drawing() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.prompting || p.closed {
		return ""
	}
	line := fmt.Sprintf("%d of %d done, %d under way, %d failed", p.done, p.total, p.underWay, p.failed)
	return enterRowBelow + line + leaveRowBelow
}

// above returns a writer that prints on w, and keeps the line below that if w is a terminal.
func (p *progress) above(w io.Writer) io.Writer {
	if p.terminal.to == nil || !cli.IsTerminal(w) {
		return w
	}
	return aboveProgress{progress: p, to: w}
}

type aboveProgress struct {
	progress *progress
	to       io.Writer
}

func (a aboveProgress) Write(data []byte) (int, error) {
	write := terminalWrite{to: a.to, data: data}
	if a.progress.postpone(write) {
		return len(data), nil
	}
	if err := a.progress.redraw(append(a.progress.takePostponed(), write)); err != nil {
		return 0, err
	}
	return len(data), nil
}
