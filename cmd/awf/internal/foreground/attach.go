package foreground

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/tty"
)

// Terminal is a terminal elsewhere, such as an [envs.Process] that has one.
type Terminal interface {
	Stdin() io.WriteCloser
	Stdout() io.ReadCloser
	Resize(ctx context.Context, size envs.TerminalSize) error
}

// Console is the user's end of a [Terminal].
type Console struct {
	// Stdin is the keyboard. If it is nil or no terminal, it is passed on as it is,
	// with its EOF.
	Stdin  io.Reader
	Stdout io.Writer
	// Detach, unless nil, watches the keyboard.
	Detach Detacher
	// DetachHint names the keys of Detach, for the banner.
	DetachHint string
	// Link, unless nil, is the link to the terminal. A banner shows when it is down.
	Link *resume.Monitor
}

// ErrDetached reports the keys of [Console.Detach].
var ErrDetached = errors.New("disconnected from the keyboard")

// IsTerminal reports whether a standard stream is a terminal.
func IsTerminal(stream io.Reader) bool { return terminalOf(stream) != nil }

// terminalOf returns a reader or writer as a file if it is a terminal, or else nil.
func terminalOf(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// Size returns the console's size, which is zero if it has none.
func (c Console) Size() (size envs.TerminalSize) {
	if file := cmp.Or(terminalOf(c.Stdout), terminalOf(c.Stdin)); file != nil {
		size.Cols, size.Rows = tty.Size(file)
	}
	return size
}

// Settings returns the keyboard's settings, for [envs.StartOptions]. Call it before [Attach].
func (c Console) Settings() string {
	if file := terminalOf(c.Stdin); file != nil {
		return tty.Settings(file)
	}
	return ""
}

// HasBanner reports whether [Attach] shows outages on this console. Notices of them would
// then only damage the display.
func (c Console) HasBanner() bool { return terminalOf(c.Stdout) != nil }

func (c Console) detachHint() string {
	if terminalOf(c.Stdin) == nil {
		return ""
	}
	return c.DetachHint
}

// Attach connects the console to remote: every key, Ctrl-C too, and every change
// of size goes there. It returns nil at the end of remote's output, or else why it
// ended sooner: [ErrDetached], ctx's cause, remote's error, or the console's with
// the kind [envs.ErrCallback]. By then it has restored the console, and reads no
// more keys.
//
// It does not wait for a blocked call on remote's streams, which the caller must
// therefore end.
func Attach(ctx context.Context, console Console, remote Terminal) (err error) {
	display := newViewport(console)
	defer func() { display.restore(err == nil) }()
	keyboard := newKeyboard(console.Stdin, console.Link)
	defer keyboard.close()
	leave := tty.Occupy(func() (resume func()) {
		resumeKeyboard := keyboard.pause()
		resumeDisplay := display.pause()
		return func() {
			resumeKeyboard()
			resumeDisplay()
		}
	})
	defer leave()
	if err := keyboard.makeRaw(); err != nil {
		return streamError(err)
	}

	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	helpers.Go(func() { followSize(ctx, console, remote) })
	go display.follow(ctx) // A screen that takes no output can block this for good.
	if keyboard != nil {
		helpers.Go(func() { end(passKeys(ctx, remote.Stdin(), keyboard, console.Detach)) })
	} else {
		go func() {
			if err := feed(remote.Stdin(), console.Stdin); err != nil {
				end(streamError(err))
			}
		}()
	}
	shown := make(chan error, 1)
	go func() {
		readErr, writeErr := pump(display, remote.Stdout())
		if writeErr != nil {
			readErr = streamError(writeErr)
		}
		shown <- readErr
	}()

	select {
	case err := <-shown:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// followSize gives remote the console's size, now and after every change.
func followSize(ctx context.Context, console Console, remote Terminal) {
	resized := make(chan os.Signal, 1)
	stop := tty.NotifyResize(resized)
	defer stop()
	for {
		if size := console.Size(); size != (envs.TerminalSize{}) {
			_ = remote.Resize(ctx, size) // The output reports whatever makes this fail.
		}
		select {
		case <-resized:
		case <-ctx.Done():
			return
		}
	}
}
