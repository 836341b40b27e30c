package redial

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
)

var errRefused = errors.New("refused")

// host is a target that can be down for a while.
type host struct {
	downUntil time.Time
	attempts  int
}

func (h *host) open(context.Context) (envs.ExecutionEnv, error) {
	if h.attempts++; time.Now().Before(h.downUntil) {
		return nil, errRefused
	}
	return local.New(local.Options{})
}

// outage returns a link whose connection has just been lost.
func outage(t *testing.T, length time.Duration, opts Options) (*Link, *host) {
	h := new(host)
	link := New(h.open, opts)
	t.Cleanup(link.Close)
	env, err := link.Env(t.Context())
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
	if _, err := link.Env(t.Context()); err != errRefused || h.attempts != 1 {
		t.Errorf("got %v after %d attempts", err, h.attempts)
	}
}

func TestCallersShareOneReconnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notices strings.Builder
		link, h := outage(t, time.Minute, Options{Name: "web1", Notices: &notices})
		var callers sync.WaitGroup
		for range 5 {
			callers.Go(func() {
				if env, err := link.Env(t.Context()); err != nil || env.Err() != nil {
					t.Errorf("got no live environment: %v", err)
				}
			})
		}
		callers.Wait()
		if late := time.Since(h.downUntil); h.attempts < 10 || h.attempts > 14 || late > longestPause {
			t.Errorf("%d attempts, and back %v late", h.attempts, late)
		}
		if got := notices.String(); got != "awf: web1: connection lost; reconnecting\nawf: web1: still reconnecting: refused\nawf: web1: reconnected\n" {
			t.Errorf("said %q", got)
		}
	})
}

func TestGivesUpAndCanTryAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, _ := outage(t, 90*time.Second, Options{GiveUp: time.Minute})
		start := time.Now()
		_, err := link.Env(t.Context())
		if envs.KindOf(err) != envs.ErrConnectionLost || !errors.Is(err, errRefused) || time.Since(start) != time.Minute {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		if _, err := link.Env(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestConnectionsThatFallAtOnceSlowDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, h := outage(t, 0, Options{})
		for start := time.Now(); time.Since(start) < time.Minute; {
			env, err := link.Env(t.Context())
			if err != nil || h.attempts > 14 {
				t.Fatalf("%v after %d attempts", err, h.attempts)
			}
			env.Close()
		}
	})
}

func TestCancelAndCloseEndTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, _ := outage(t, time.Hour, Options{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := link.Env(ctx); err != context.DeadlineExceeded {
			t.Errorf("got %v", err)
		}
		time.AfterFunc(time.Minute, link.Close)
		for range 2 {
			if _, err := link.Env(t.Context()); envs.KindOf(err) != envs.ErrAborted {
				t.Errorf("got %v", err)
			}
		}
	})
}
