package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/term"

	"github.com/awf/awf/internal/tty"
)

var errLent = errors.New("a prompt needs the terminal")

// A Keyboard shares the terminal between a command that reads it now and then, and the
// prompts of logins, which come first. They may come at any time if a link is lost.
type Keyboard struct {
	leave func()
	// takeBack is not nil while a prompt has the terminal. Package tty orders its uses.
	takeBack func()
	// turn is held by whoever has the terminal.
	turn *semaphore.Weighted

	mu        sync.Mutex
	prompts   int    // how many have the terminal or wait for it
	interrupt func() // ends the latest use
}

// ShareKeyboard makes the command the terminal's user until Close. It calls lend before
// each prompt, to clear the screen for it, and the function that lend returns afterwards.
func ShareKeyboard(lend func() (takeBack func())) *Keyboard {
	k := &Keyboard{turn: semaphore.NewWeighted(1), interrupt: func() {}}
	k.leave = tty.Occupy(func() func() {
		k.countPrompts(+1)
		_ = k.turn.Acquire(context.Background(), 1) // This context is never done.
		k.takeBack = lend()
		return func() {
			k.takeBack()
			k.takeBack = nil
			k.countPrompts(-1)
			k.turn.Release(1)
		}
	})
	return k
}

func (k *Keyboard) countPrompts(change int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.prompts += change
	k.interrupt()
}

// Close gives up the terminal. It ends a loan that is under way, so that no output stays held back.
func (k *Keyboard) Close() {
	k.leave()
	if k.takeBack != nil {
		k.takeBack()
	}
}

// Use calls read, which must return its context's cause once that ends. If a prompt
// interrupts it in that way, Use waits for the prompt and calls read again.
func (k *Keyboard) Use(ctx context.Context, read func(context.Context) error) error {
	for {
		err := k.useOnce(ctx, read)
		if !errors.Is(err, errLent) {
			return err
		}
	}
}

func (k *Keyboard) useOnce(ctx context.Context, read func(context.Context) error) error {
	if k.turn.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer k.turn.Release(1)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	k.mu.Lock()
	k.interrupt = func() { cancel(errLent) }
	wanted := k.prompts > 0
	k.mu.Unlock()
	if wanted {
		return errLent
	}
	return read(ctx)
}

// Reader returns a reader of stdin that takes no keys from a prompt.
func (k *Keyboard) Reader(ctx context.Context, stdin io.Reader) io.Reader {
	file, ok := stdin.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return stdin
	}
	return keyboardReader{ctx: ctx, keyboard: k, file: file}
}

type keyboardReader struct {
	ctx      context.Context
	keyboard *Keyboard
	file     *os.File
}

func (r keyboardReader) Read(p []byte) (n int, err error) {
	err = r.keyboard.Use(r.ctx, func(ctx context.Context) (err error) {
		n, err = tty.Reader(ctx, r.file).Read(p)
		return err
	})
	return n, err
}
