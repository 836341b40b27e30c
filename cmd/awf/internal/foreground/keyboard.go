package foreground

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/tty"
)

// keyboard reads the user's terminal, except while a login's prompt has borrowed it. A nil
// keyboard stands for an input that is no terminal, and cannot be read.
type keyboard struct {
	file *os.File
	link *resume.Monitor
	// reading is held for each read of file.
	reading sync.Mutex

	mu sync.Mutex
	// returned is nil unless a prompt has the terminal, and is closed when that gives it back.
	returned chan struct{}
	// stopRead ends the read that is under way.
	stopRead context.CancelFunc
	// unread is what had been typed, but not read, when a prompt came.
	unread []byte
	// raw says that the terminal is to be raw. While it is, restore gives it its usual state.
	raw     bool
	restore func() error
	// loggingIn counts the prompts that have come in the present outage.
	loggingIn atomic.Int64
	closed    chan struct{}
}

func newKeyboard(stdin io.Reader, link *resume.Monitor) *keyboard {
	file := terminalOf(stdin)
	if file == nil {
		return nil
	}
	return &keyboard{file: file, link: link, stopRead: func() {}, closed: make(chan struct{})}
}

// makeRaw makes the terminal raw until close, except while a prompt has it.
func (k *keyboard) makeRaw() error {
	if k == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.raw = true
	return k.enterRaw()
}

func (k *keyboard) enterRaw() (err error) {
	if k.raw && k.returned == nil {
		k.restore, err = tty.MakeRaw(k.file)
	}
	return err
}

func (k *keyboard) leaveRaw() {
	if k.restore != nil {
		_ = k.restore() // It fails only for a terminal that has gone.
		k.restore = nil
	}
}

func (k *keyboard) close() {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	close(k.closed)
	k.leaveRaw()
}

// read returns the next keys, and whether they are secret and must not be passed on. It
// gives up when ctx is done, having consumed nothing.
func (k *keyboard) read(ctx context.Context, p []byte) (n int, secret bool, err error) {
	for ctx.Err() == nil {
		n = k.takeUnread(p)
		if n > 0 {
			return n, false, nil
		}
		n, err = k.readUnlessPaused(ctx, p)
		if n > 0 || err != nil {
			return n, k.mayBeSecret(), err
		}
	}
	return 0, false, context.Cause(ctx)
}

func (k *keyboard) takeUnread(p []byte) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	n := copy(p, k.unread)
	k.unread = k.unread[n:]
	return n
}

// readUnlessPaused returns neither keys nor an error if a prompt came between, or ctx is done.
func (k *keyboard) readUnlessPaused(ctx context.Context, p []byte) (int, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	k.mu.Lock()
	if returned := k.returned; returned != nil {
		k.mu.Unlock()
		select {
		case <-returned:
		case <-ctx.Done():
		}
		return 0, nil
	}
	if len(k.unread) > 0 {
		k.mu.Unlock()
		return 0, nil
	}
	k.stopRead = stop
	k.reading.Lock()
	defer k.reading.Unlock()
	k.mu.Unlock()

	n, err := tty.Reader(ctx, k.file).Read(p)
	if ctx.Err() != nil {
		return n, nil //nolint:nilerr // The caller looks at its own context.
	}
	return n, err
}

// pause is for [tty.Occupy].
func (k *keyboard) pause() (resume func()) {
	if k == nil {
		return func() {}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.returned = make(chan struct{})
	k.stopRead()
	k.reading.Lock()
	defer k.reading.Unlock()
	k.leaveRaw()
	k.saveUnread()
	return k.resume
}

// saveUnread takes what has been typed so far, such as half a line, out of a prompt's way.
func (k *keyboard) saveUnread() {
	restore, err := tty.MakeRaw(k.file) // Only a raw terminal gives up an unfinished line.
	if err != nil {
		return
	}
	typed := tty.Drain(k.file)
	_ = restore() // It fails only for a terminal that has gone.
	if !k.mayBeSecret() {
		k.unread = append(k.unread, typed...)
	}
}

func (k *keyboard) resume() {
	k.mu.Lock()
	defer k.mu.Unlock()
	close(k.returned)
	k.returned = nil
	_ = k.enterRaw() // It fails only for a terminal that has gone, which the next read reports.

	if status, _ := k.link.Status(); status.Down {
		k.loggingIn.Add(1)
		go func() {
			defer k.loggingIn.Add(-1)
			k.awaitLink()
		}()
	}
}

func (k *keyboard) awaitLink() {
	for {
		status, changed := k.link.Status()
		if !status.Down {
			return
		}
		select {
		case <-changed:
		case <-k.closed:
			return
		}
	}
}

// mayBeSecret reports whether keys must be dropped. Between a prompt and the end of its
// outage they may be a password that is typed again before it is asked for.
func (k *keyboard) mayBeSecret() bool { return k.loggingIn.Load() > 0 }

// Input returns a command's input. If that is a terminal, then until release is called
// nothing that is typed for logging in to link again can be read from the result.
func Input(ctx context.Context, stdin io.Reader, link *resume.Monitor) (input io.Reader, release func()) {
	k := newKeyboard(stdin, link)
	if k == nil || link == nil {
		return stdin, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	leave := tty.Occupy(k.pause)
	return keyboardReader{ctx: ctx, keyboard: k}, func() {
		cancel()
		leave()
		k.close()
	}
}

type keyboardReader struct {
	ctx      context.Context
	keyboard *keyboard
}

func (r keyboardReader) Read(p []byte) (int, error) {
	for {
		n, secret, err := r.keyboard.read(r.ctx, p)
		if !secret || err != nil {
			return n, err
		}
	}
}
