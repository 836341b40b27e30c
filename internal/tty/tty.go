// Package tty deals with the user's terminal: it reads from it in ways that can be
// cancelled, and keeps track of its modes.
package tty

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// MakeRaw has a terminal pass on every key and show output as it is, until restore is called.
func MakeRaw(terminal *os.File) (restore func() error, err error) {
	fd := int(terminal.Fd())
	usual, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	restoreNewlines := passNewlines()
	return func() error {
		restoreNewlines()
		return term.Restore(fd, usual)
	}, nil
}

// Size returns the size of a terminal, or zeros if it has none. The file may be the terminal's
// keyboard, which on Windows does not know the size itself.
func Size(terminal *os.File) (width, height int) {
	screen, release := screenOf(terminal)
	defer release()
	width, height, err := term.GetSize(int(screen.Fd()))
	if err != nil {
		return 0, 0
	}
	return width, height
}

// ErrInterrupted reports Ctrl-C at a prompt.
var ErrInterrupted = errors.New("interrupted")

// Keys is [Reader] for a line editor on a raw terminal: it yields one byte at a
// time, so that nothing after the line is consumed, and fails at Ctrl-C.
func Keys(ctx context.Context, file *os.File) io.Reader { return keys{Reader: Reader(ctx, file)} }

type keys struct{ io.Reader }

func (k keys) Read(p []byte) (int, error) {
	const ctrlC = 3
	n, err := k.Reader.Read(p[:min(len(p), 1)])
	if n == 1 && p[0] == ctrlC {
		return 0, ErrInterrupted
	}
	return n, err
}

// Interrupt does what Ctrl-C would have done had the terminal not been raw, and
// gives a handler a moment to cancel ctx.
func Interrupt(ctx context.Context) {
	if forward := forwardInterrupt.Load(); forward != nil {
		(*forward)()
	} else {
		interruptSelf()
	}
	select {
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
}

// ReadLine asks a question on a terminal, and restores it however that ends.
func ReadLine(ctx context.Context, terminal *os.File, question string, echo bool) (answer string, err error) {
	screen, release := screenOf(terminal)
	defer release()
	restore, err := MakeRaw(terminal)
	if err != nil {
		return "", err
	}

	answer, err = editLine(ctx, terminal, screen, question, echo)
	if err != nil {
		_, _ = io.WriteString(screen, "\r\n")
	}
	restoreErr := restore()
	if err == nil {
		err = restoreErr
	}
	if errors.Is(err, ErrInterrupted) {
		Interrupt(ctx)
	}
	return answer, err
}

// editLine prints question on a raw terminal and reads a line with editing keys.
func editLine(ctx context.Context, terminal, screen *os.File, question string, echo bool) (string, error) {
	// The editor redraws its prompt, which therefore must be a single line.
	lastLine := strings.LastIndexByte(question, '\n') + 1
	preface, prompt := question[:lastLine], question[lastLine:]

	streams := struct {
		io.Reader
		io.Writer
	}{Reader: Keys(ctx, terminal), Writer: screen}
	editor := term.NewTerminal(streams, prompt)
	if width, height := Size(terminal); width > 0 {
		_ = editor.SetSize(width, height) // cannot fail, since it writes nothing yet
	}

	if _, err := io.WriteString(editor, preface); err != nil {
		return "", err
	}
	if echo {
		return editor.ReadLine()
	}
	return editor.ReadPassword(prompt)
}
