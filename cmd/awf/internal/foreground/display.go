package foreground

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/awf/awf/internal/tty"
)

const (
	// restoreLimit bounds the wait for a screen that has stopped taking output.
	restoreLimit = time.Second

	// A prompt gets the alternate screen, which leaves no trace in the scrollback.
	enterPrompt = "\x1b[?1049h\r\nawf: connection lost; logging in again\r\n"
	leavePrompt = "\x1b[?1049l"
)

// A viewport is where [Attach] sends output.
type viewport interface {
	io.Writer
	// follow shows the status of the link until ctx is done.
	follow(ctx context.Context)
	// pause is for [tty.Occupy].
	pause() (resume func())
	// restore is called after the last output that is wanted. Unless that was all
	// of it, a message will follow, which needs a line of its own.
	restore(complete bool)
}

// display shows a terminal's output, and can undo what that did to its modes.
type display struct {
	console Console

	mu      sync.Mutex
	out     io.Writer
	modes   tty.Modes
	midLine bool
	// banner is nil if the link is never down.
	banner *banner
	// paused says that a prompt has the terminal. Its end is broadcast on resumed.
	paused  bool
	resumed *sync.Cond
}

func newViewport(console Console) viewport {
	if terminalOf(console.Stdout) == nil {
		return redirected{Writer: console.Stdout}
	}
	d := &display{console: console, out: console.Stdout}
	d.resumed = sync.NewCond(&d.mu)
	if console.Link != nil {
		d.banner = newBanner(console.Size(), console.detachHint())
	}
	return d
}

// lock takes the display once no prompt has it.
func (d *display) lock() {
	d.mu.Lock()
	for d.paused {
		d.resumed.Wait()
	}
}

func (d *display) Write(output []byte) (int, error) {
	d.lock()
	defer d.mu.Unlock()
	if d.banner == nil {
		return d.send(output)
	}
	d.hideBanner()
	if _, err := d.send(d.banner.pass(output)); err != nil {
		return 0, err
	}
	d.draw(d.banner.show())
	return len(output), nil
}

// send writes the remote terminal's output.
func (d *display) send(output []byte) (int, error) {
	n, err := d.out.Write(output)
	if n > 0 {
		_, _ = d.modes.Write(output[:n])
		d.midLine = output[n-1] != '\n'
	}
	return n, err
}

// draw writes the display's own output.
func (d *display) draw(output []byte) {
	if len(output) > 0 {
		_, _ = d.out.Write(output) // It fails only for a terminal that has gone.
	}
}

// hideBanner also catches up with the terminal's size, which all that is drawn next depends on.
func (d *display) hideBanner() {
	d.banner.resize(d.console.Size())
	d.draw(d.banner.hide())
}

func (d *display) follow(ctx context.Context) {
	if d.banner == nil {
		return
	}
	resized := make(chan os.Signal, 1)
	stop := tty.NotifyResize(resized)
	defer stop()
	for {
		status, changed := d.console.Link.Status()
		d.lock()
		d.hideBanner()
		d.banner.status = status
		d.draw(d.banner.show())
		d.mu.Unlock()

		select {
		case <-changed:
		case <-resized:
		case <-ctx.Done():
			return
		}
	}
}

func (d *display) pause() (resume func()) {
	if d.banner == nil {
		return func() {}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.paused = true
	d.hideBanner()
	// Modes such as bracketed paste and mouse reports would add to a password.
	d.draw([]byte(d.modes.Reset() + enterPrompt))
	return d.resume
}

func (d *display) resume() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.banner.resize(d.console.Size())
	d.banner.status, _ = d.console.Link.Status()
	d.draw([]byte(leavePrompt))
	d.draw(d.banner.restore())
	d.paused = false
	d.resumed.Broadcast()
}

func (d *display) restore(complete bool) {
	restored := make(chan struct{})
	go func() {
		defer close(restored)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.reset()
		if d.midLine && !complete {
			d.draw([]byte("\r\n"))
		}
		d.out = io.Discard
		d.paused = false
		d.resumed.Broadcast()
	}()
	select {
	case <-restored:
	case <-time.After(restoreLimit):
	}
}

// reset takes away the banner or the prompt, and puts back the terminal's modes.
func (d *display) reset() {
	if d.paused {
		d.draw([]byte(leavePrompt))
		return
	}
	if d.banner != nil {
		d.hideBanner()
		_, _ = d.send(d.banner.held) // It fails only for a terminal that has gone.
	}
	d.draw([]byte(d.modes.Reset()))
}

// redirected is a file or a pipe, which gets the output and nothing else.
type redirected struct{ io.Writer }

func (redirected) follow(context.Context) {}
func (redirected) pause() (resume func()) { return func() {} }
func (redirected) restore(bool)           {}
