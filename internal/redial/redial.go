// Package redial replaces a connection after it has been lost. It holds awf's one
// policy for how long to pause between attempts, what to tell the user, and when to
// give up.
package redial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/internal/text"
)

// The pause between attempts doubles from firstPause to longestPause.
const (
	firstPause   = 100 * time.Millisecond
	longestPause = 15 * time.Second
)

// ErrClosed is the error of a [Link] that has been closed.
var ErrClosed = fmt.Errorf("the connection has been closed: %w", context.Canceled)

// Conn is a connection that can be lost, such as an environment.
type Conn interface {
	// Err returns nil for as long as the connection works.
	Err() error
	Close() error
}

// Options adjusts [New].
type Options struct {
	// Lost is the error, as errors.Is sees it, of a call whose connection was lost.
	// It is required.
	Lost error
	// Name is the target's name, for notices.
	Name string
	// Notices, unless nil, gets a line when reconnecting begins, one with the reason
	// if it takes long, and one when it has succeeded.
	Notices io.Writer
	// GiveUp, unless zero, is how long one call of [Link.Conn] tries to reconnect.
	GiveUp time.Duration
	// Held, unless nil, reports whether a connection can be opened without a login.
	// That is allowed even during the pause after a refusal.
	Held func(context.Context) bool
}

// Link is a series of connections to one target, of which at most one is open. It
// owns them, and is safe for concurrent use.
type Link[C Conn] struct {
	open func(context.Context) (C, error)
	opts Options
	life context.Context
	end  context.CancelCauseFunc

	// latest is the newest connection, live or not. It is nil until one has been made.
	latest atomic.Pointer[C]
	muted  atomic.Int64

	// dialing is held for one attempt at a time, and protects the fields below.
	dialing  *semaphore.Weighted
	openedAt time.Time
	pause    time.Duration
	refusal  refusal
	outage   *outage // nil unless the loss of latest has been noticed
}

// New returns a link that has not connected yet. The caller must close it.
func New[C Conn](open func(context.Context) (C, error), opts Options) *Link[C] {
	l := &Link[C]{open: open, opts: opts, dialing: semaphore.NewWeighted(1)}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

// Current returns the connection if it is live. It neither dials nor waits.
func (l *Link[C]) Current() (conn C, live bool) {
	latest := l.latest.Load()
	if latest == nil || (*latest).Err() != nil {
		return conn, false
	}
	return *latest, true
}

// TryConn returns the live connection. If there is none it makes one attempt, at once.
// During the pause after a refusal it returns that refusal instead.
func (l *Link[C]) TryConn(ctx context.Context) (conn C, err error) {
	ctx, cancel := l.untilClosed(ctx)
	defer cancel()
	if err := l.lock(ctx); err != nil {
		return conn, err
	}
	defer l.unlock()
	if conn, live := l.Current(); live {
		return conn, nil
	}
	l.noticeLoss()
	if err := l.checkRefusal(ctx); err != nil {
		return conn, err
	}
	return l.dial(ctx)
}

// Conn returns the live connection. Until the target has been reached once, each call
// makes one attempt, because a mistyped name is no outage. After a loss it goes on
// until it succeeds, ctx is done, or [Options.GiveUp] has passed. The error for giving
// up wraps both [Options.Lost] and the last failure.
func (l *Link[C]) Conn(ctx context.Context) (conn C, err error) {
	if l.latest.Load() == nil {
		return l.TryConn(ctx)
	}
	ctx, cancel := l.untilClosed(ctx)
	defer cancel()
	trying := ctx
	if l.opts.GiveUp > 0 {
		trying, cancel = context.WithTimeout(ctx, l.opts.GiveUp)
		defer cancel()
	}

	lastFailure := (*l.latest.Load()).Err()
	for trying.Err() == nil {
		conn, down := l.dialIfDue(trying)
		if down == nil {
			return conn, nil
		}
		if down.lastFailure != nil {
			lastFailure = down.lastFailure
		}
		sleep(trying, time.Until(down.nextAttempt))
	}
	if ctx.Err() != nil {
		return conn, context.Cause(ctx)
	}
	return conn, &gaveUpError{after: l.opts.GiveUp, lost: l.opts.Lost, lastFailure: lastFailure}
}

// Retry makes a call, and makes it again on the next connection whenever it fails
// with [Options.Lost]. The call must therefore be safe to repeat.
func (l *Link[C]) Retry(ctx context.Context, call func(C) error) error {
	for {
		conn, err := l.Conn(ctx)
		if err != nil {
			return err
		}
		err = call(conn)
		if !errors.Is(err, l.opts.Lost) || ctx.Err() != nil {
			return err
		}
		if conn.Err() == nil {
			// A worker that only claims a loss must not cause a busy loop.
			sleep(ctx, firstPause)
		}
	}
}

// Close stops any reconnecting and closes the connection.
func (l *Link[C]) Close() {
	l.end(ErrClosed)
	l.Disconnect()
}

// Disconnect closes the connection, if there is one, and leaves the link usable. Since nothing has
// failed, the next call dials without a pause.
func (l *Link[C]) Disconnect() {
	_ = l.dialing.Acquire(context.Background(), 1) // this context is never done
	defer l.unlock()
	if latest := l.latest.Load(); latest != nil {
		(*latest).Close()
	}
	l.pause = 0
}

func (l *Link[C]) dial(ctx context.Context) (C, error) {
	conn, err := l.open(ctx)
	if IsRefused(err) {
		l.noticeRefusal(err)
	}
	if err != nil {
		return conn, err
	}
	l.refusal = refusal{}
	l.latest.Store(&conn)
	l.openedAt = time.Now()
	if l.outage != nil {
		l.outage = nil
		l.say("reconnected")
	}
	return conn, nil
}

// noticeRefusal starts the pause. In an outage it gives the reason at once, because
// the user will probably have to act.
func (l *Link[C]) noticeRefusal(err error) {
	if l.outage != nil && l.refusal.err == nil {
		l.outage.explained = true
		l.say(fmt.Sprintf("trying again in %v: %s", RefusalPause, text.Escape(err.Error())))
	}
	l.refusal.record(err)
}

// checkRefusal returns the last refusal if it forbids an attempt now.
func (l *Link[C]) checkRefusal(ctx context.Context) error {
	err := l.refusal.check()
	if err != nil && l.opts.Held != nil && l.opts.Held(ctx) {
		return nil
	}
	return err
}

// Mute silences the notices until unmute is called, for a caller that shows outages in its own way.
func (l *Link[C]) Mute() (unmute func()) {
	l.muted.Add(1)
	return func() { l.muted.Add(-1) }
}

func (l *Link[C]) say(notice string) {
	if l.opts.Notices != nil && l.muted.Load() == 0 {
		fmt.Fprintf(l.opts.Notices, "awf: %s: %s\n", text.Escape(l.opts.Name), notice)
	}
}

func (l *Link[C]) lock(ctx context.Context) error {
	if l.dialing.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	if l.life.Err() != nil {
		l.unlock()
		return ErrClosed
	}
	return nil
}

func (l *Link[C]) unlock() { l.dialing.Release(1) }

// untilClosed returns a context that also ends when the link is closed.
func (l *Link[C]) untilClosed(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(l.life, func() { cancel(ErrClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

type gaveUpError struct {
	after       time.Duration
	lost        error
	lastFailure error
}

func (e *gaveUpError) Error() string {
	return fmt.Sprintf("gave up reconnecting after %v: %v", e.after, e.lastFailure)
}

func (e *gaveUpError) Unwrap() []error { return []error{e.lost, e.lastFailure} }
