// Package redial keeps an environment at hand across lost connections.
package redial

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// The pause between attempts doubles from firstPause to longestPause.
const (
	firstPause   = 100 * time.Millisecond
	longestPause = 15 * time.Second
)

var errClosed = &envs.Error{Kind: envs.ErrAborted, Op: "reconnect"}

// Options adjusts [New].
type Options struct {
	// Name is the target's, for notices.
	Name string
	// Notices gets a line when reconnecting begins, one with the reason if it takes
	// long, and one when it has succeeded.
	Notices io.Writer
	// GiveUp, unless zero, is how long one call of Env tries to reconnect.
	GiveUp time.Duration
}

// Link is a series of environments on one target. It is safe for concurrent use.
type Link struct {
	open func(context.Context) (envs.ExecutionEnv, error)
	opts Options
	life context.Context
	end  context.CancelCauseFunc

	// turn is a lock that a caller can stop waiting for. It guards the rest.
	turn   chan struct{}
	env    envs.ExecutionEnv // the latest, live or not
	opened time.Time
	down   bool
	pause  time.Duration
}

// New returns a link that has not connected yet. The caller must close it.
func New(open func(context.Context) (envs.ExecutionEnv, error), opts Options) *Link {
	l := &Link{open: open, opts: opts, turn: make(chan struct{}, 1)}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

// Env returns the live environment, which the link owns. Until the target has been
// reached once, each call makes one attempt: a mistyped name is no outage. After a
// loss it goes on until it succeeds, ctx is done or the time to give up has come,
// which is an [envs.ErrConnectionLost] that holds the last failure.
func (l *Link) Env(ctx context.Context) (envs.ExecutionEnv, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.life, func() { cancel(errClosed) })()
	started := time.Now()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}

	var err error
	switch {
	case l.life.Err() != nil:
		err = errClosed
	case l.env == nil:
		err = l.connect(ctx)
	case l.env.Err() != nil:
		err = l.reconnect(ctx, started)
	}
	if err != nil {
		return nil, err
	}
	return l.env, nil
}

func (l *Link) connect(ctx context.Context) error {
	env, err := l.open(ctx)
	if err == nil {
		l.env, l.opened = env, time.Now()
	}
	return err
}

func (l *Link) reconnect(ctx context.Context, started time.Time) error {
	if !l.down {
		l.down = true
		l.env.Close()
		l.say("connection lost; reconnecting")
		// A connection that fell at once was as good as a failed attempt.
		if time.Since(l.opened) > longestPause {
			l.pause = 0
		}
	}
	trying := ctx
	if l.opts.GiveUp > 0 {
		var cancel context.CancelFunc
		trying, cancel = context.WithDeadline(ctx, started.Add(l.opts.GiveUp))
		defer cancel()
	}
	last := l.env.Err()
	for explained := false; l.rest(trying); {
		err := l.connect(trying)
		if err == nil {
			l.down = false
			l.say("reconnected")
			return nil
		} else if trying.Err() == nil {
			last = err
		}
		// By now it may be no outage, but a changed host key or a revoked login.
		if l.pause == longestPause && !explained {
			explained = true
			l.say("still reconnecting: " + text.Escape(last.Error()))
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return &envs.Error{Kind: envs.ErrConnectionLost, Err: fmt.Errorf("gave up reconnecting after %v: %w", l.opts.GiveUp, last)}
}

// rest waits before an attempt, and reports whether to make it. The jitter keeps
// the clients of a restarted server from all coming back at once.
func (l *Link) rest(ctx context.Context) bool {
	select {
	case <-time.After(l.pause - rand.N(l.pause/4+1)):
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return false
	}
	l.pause = min(max(2*l.pause, firstPause), longestPause)
	return true
}

func (l *Link) say(news string) {
	if l.opts.Notices != nil {
		fmt.Fprintf(l.opts.Notices, "awf: %s: %s\n", text.Escape(l.opts.Name), news)
	}
}

// Close stops any reconnecting and closes the environment.
func (l *Link) Close() {
	l.end(errClosed)
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if l.env != nil {
		l.env.Close()
	}
}
