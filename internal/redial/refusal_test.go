package redial

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var errDenied = errors.New("permission denied")

// guardedHost is a target that refuses logins unless it admits them, and records when each was tried.
type guardedHost struct {
	admits bool
	logins []time.Time
}

func (h *guardedHost) open(context.Context) (*conn, error) {
	h.logins = append(h.logins, time.Now())
	if h.admits {
		return new(conn), nil
	}
	return nil, fmt.Errorf("web1: %w", Refused(errDenied))
}

func (h *guardedHost) wantPauses(t *testing.T) {
	t.Helper()
	if len(h.logins) < 3 {
		t.Errorf("only %d logins were tried", len(h.logins))
	}
	for i := 1; i < len(h.logins); i++ {
		pause := h.logins[i].Sub(h.logins[i-1])
		if pause < 30*time.Second {
			t.Fatalf("login %d came %v after a refusal", i, pause)
		}
	}
}

// lockedOut returns a link that has lost its connection to a host that now refuses logins.
func lockedOut(t *testing.T, opts Options) (*Link[*conn], *guardedHost) {
	opts.Lost = errLost
	h := &guardedHost{admits: true}
	link := New(h.open, opts)
	t.Cleanup(link.Close)
	first, err := link.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	*h = guardedHost{}
	first.Close()
	return link, h
}

func TestRefusedKeepsTheError(t *testing.T) {
	err := Refused(errDenied)
	if !IsRefused(err) || !errors.Is(err, errDenied) || err.Error() != errDenied.Error() {
		t.Errorf("got %v", err)
	}
	if IsRefused(errDenied) || Refused(nil) != nil {
		t.Error("an error was marked without cause")
	}
}

func TestReconnectingPausesAfterARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notices strings.Builder
		link, h := lockedOut(t, Options{Name: "web1", Notices: &notices, GiveUp: 10 * time.Minute})
		_, err := link.Conn(t.Context())
		if !IsRefused(err) || !errors.Is(err, errLost) {
			t.Errorf("got %v", err)
		}
		h.wantPauses(t)
		if strings.Count(notices.String(), "permission denied") != 1 {
			t.Errorf("said %q", notices.String())
		}

		h.admits = true
		_, err = link.Conn(t.Context())
		if err != nil {
			t.Error(err)
		}
	})
}

func TestCallersOnDemandShareThePause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lost, lostHost := lockedOut(t, Options{})
		newHost := new(guardedHost)
		neverConnected := New(newHost.open, Options{Lost: errLost})
		defer neverConnected.Close()
		for range 300 {
			_, lostErr := lost.TryConn(t.Context())
			_, newErr := neverConnected.Conn(t.Context())
			if !IsRefused(lostErr) || !errors.Is(newErr, errDenied) {
				t.Fatalf("got %v and %v", lostErr, newErr)
			}
			time.Sleep(time.Second)
		}
		lostHost.wantPauses(t)
		newHost.wantPauses(t)
	})
}

func TestHeldConnectionEndsThePause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		held := false
		link, h := lockedOut(t, Options{GiveUp: time.Second, Held: func(context.Context) bool { return held }})
		_, err := link.Conn(t.Context())
		if !IsRefused(err) {
			t.Fatalf("got %v", err)
		}
		held = true
		h.admits = true
		_, err = link.Conn(t.Context())
		if err != nil {
			t.Error(err)
		}
	})
}
