package foreground

import (
	"slices"
	"strings"
	"unicode"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/screen"
)

// maxHeld is the longest unfinished sequence that is held back to leave room for a banner.
const maxHeld = 256

// banner shows outages on a terminal. It follows the terminal's output in order to put back
// what it has covered. Its methods return what to send to the terminal.
type banner struct {
	mirror *screen.Screen
	size   envs.TerminalSize
	// hint says how to leave.
	hint   string
	status resume.Status
	// coveredAt is the terminal's width when the banner was drawn, or 0 if it does not show.
	coveredAt int
	// held is the start of a character or sequence, which the terminal gets with its end.
	held []byte
}

func newBanner(size envs.TerminalSize, hint string) *banner {
	if size.Rows == 0 || size.Cols == 0 {
		size = envs.TerminalSize{Rows: 24, Cols: 80}
	}
	return &banner{mirror: screen.New(size.Rows, size.Cols), size: size, hint: hint}
}

func (b *banner) resize(size envs.TerminalSize) {
	if size.Rows > 0 && size.Cols > 0 {
		b.size = size
		b.mirror.Resize(size.Rows, size.Cols)
	}
}

// pass takes output, and returns all of it that does not leave the terminal within a sequence.
// A long sequence, such as a picture, is not held back. Call hide first.
func (b *banner) pass(output []byte) []byte {
	if len(b.held) > 0 {
		output = slices.Concat(b.held, output)
	}
	tail := max(len(output)-maxHeld, len(b.held))
	_, _ = b.mirror.Write(output[len(b.held):tail])

	complete := len(output)
	if len(b.held) > 0 && len(output) <= maxHeld {
		complete = 0
	}
	for i := tail; i < len(output); i++ {
		if !b.mirror.InSequence() {
			complete = i
		}
		_, _ = b.mirror.Write(output[i : i+1])
	}
	if !b.mirror.InSequence() {
		complete = len(output)
	}
	b.held = slices.Clone(output[complete:])
	return output[:complete]
}

// inSequence reports whether the terminal has been sent the start of a sequence, but not its end.
func (b *banner) inSequence() bool { return b.mirror.InSequence() && len(b.held) == 0 }

// show draws the banner if the link is down. Call hide first.
func (b *banner) show() []byte {
	if !b.status.Down || b.inSequence() {
		return nil
	}
	b.coveredAt = b.size.Cols
	return b.mirror.Cover(b.text())
}

func (b *banner) hide() []byte {
	if b.coveredAt == 0 {
		return nil
	}
	narrowed := b.size.Cols < b.coveredAt
	b.coveredAt = 0
	return b.mirror.Uncover(narrowed)
}

// restore brings back what a prompt has hidden, and the modes that were reset for it.
func (b *banner) restore() []byte {
	out := b.mirror.Restore()
	if b.inSequence() {
		return append(out, b.mirror.Unfinished()...)
	}
	return append(out, b.show()...)
}

// text words the status in ASCII, whose width every terminal agrees on.
func (b *banner) text() string {
	text := "awf: " + b.status.String()
	hinted := text + " (" + b.hint + ")"
	if b.hint != "" && len(hinted) < b.size.Cols {
		text = hinted
	}
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '?'
		}
		return r
	}, text)
}
