package redial

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var (
	errRefused = errors.New("refused")
	errLost    = errors.New("lost")
)

// conn is a connection that is lost when it is closed.
type conn struct{ closed atomic.Bool }

func (c *conn) Close() error {
	c.closed.Store(true)
	return nil
}

func (c *conn) Err() error {
	if c.closed.Load() {
		return errLost
	}
	return nil
}

// host is a target that can be down for a while.
type host struct {
	downUntil time.Time
	attempts  int
}

func (h *host) open(context.Context) (*conn, error) {
	h.attempts++
	if time.Now().Before(h.downUntil) {
		return nil, errRefused
	}
	return new(conn), nil
}

// lostLink returns a link whose connection has just been lost.
func lostLink(t *testing.T, length time.Duration, opts Options) (*Link[*conn], *host) {
	opts.Lost = errLost
	h := new(host)
	link := New(h.open, opts)
	t.Cleanup(link.Close)
	env, err := link.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	*h = host{downUntil: time.Now().Add(length)}
	env.Close()
	return link, h
}

func TestFirstFailureIsNotRetried(t *testing.T) {
	h := &host{downUntil: time.Now().Add(time.Hour)}
	link := New(h.open, Options{})
	defer link.Close()
	if _, err := link.Conn(t.Context()); err != errRefused || h.attempts != 1 {
		t.Errorf("got %v after %d attempts", err, h.attempts)
	}
}

func TestCallersShareOneReconnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notices strings.Builder
		link, h := lostLink(t, time.Minute, Options{Name: "web1", Notices: &notices})
		var callers sync.WaitGroup
		for range 5 {
			callers.Go(func() {
				if env, err := link.Conn(t.Context()); err != nil || env.Err() != nil {
					t.Errorf("got no live environment: %v", err)
				}
			})
		}
		callers.Wait()
		if late := time.Since(h.downUntil); h.attempts < 10 || h.attempts > 14 || late > longestPause {
			t.Errorf("%d attempts, and back %v late", h.attempts, late)
		}
		const wantNotices = "awf: web1: connection lost; reconnecting\n" +
			"awf: web1: still reconnecting: refused\nawf: web1: reconnected\n"
		if got := notices.String(); got != wantNotices {
			t.Errorf("said %q", got)
		}
	})
}

func TestGivesUpAndCanTryAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, _ := lostLink(t, 90*time.Second, Options{GiveUp: time.Minute})
		start := time.Now()
		_, err := link.Conn(t.Context())
		if !errors.Is(err, errLost) || !errors.Is(err, errRefused) || time.Since(start) != time.Minute {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		if _, err := link.Conn(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestConnectionsThatFallAtOnceSlowDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, h := lostLink(t, 0, Options{})
		for start := time.Now(); time.Since(start) < time.Minute; {
			env, err := link.Conn(t.Context())
			if err != nil || h.attempts > 14 {
				t.Fatalf("%v after %d attempts", err, h.attempts)
			}
			env.Close()
		}
	})
}

func TestCancelAndCloseEndTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, _ := lostLink(t, time.Hour, Options{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := link.Conn(ctx); err != context.DeadlineExceeded {
			t.Errorf("got %v", err)
		}
		time.AfterFunc(time.Minute, link.Close)
		for range 2 {
			if _, err := link.Conn(t.Context()); err != ErrClosed {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestRetryRepeatsOnlyAfterALoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, h := lostLink(t, 0, Options{})
		calls := 0
		err := link.Retry(t.Context(), func(c *conn) error {
			calls++
			switch calls {
			case 1:
				c.Close()
				return errLost
			case 2:
				return errLost // only claimed, so the connection is kept
			}
			return errRefused
		})
		if err != errRefused || calls != 3 || h.attempts != 2 {
			t.Errorf("got %v after %d calls and %d attempts", err, calls, h.attempts)
		}
	})
}

func TestTryConnDoesNotWaitForAnotherCallersPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, _ := lostLink(t, time.Hour, Options{})
		go func() { _, _ = link.Conn(t.Context()) }()
		time.Sleep(time.Minute)
		start := time.Now()
		if _, err := link.TryConn(t.Context()); err != errRefused || time.Since(start) != 0 {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}
