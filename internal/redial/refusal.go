package redial

import (
	"errors"
	"fmt"
	"time"
)

// The pause after a refusal doubles from RefusalPause to longestRefusalPause. Servers
// count failed logins, and ban an address that makes many, for every program on it.
const (
	// RefusalPause is the least time between a refusal and the next login.
	RefusalPause        = 30 * time.Second
	longestRefusalPause = 2 * time.Minute
)

type refusedError struct{ error }

func (e refusedError) Unwrap() error { return e.error }

// Refused marks err as a refusal: the server was reached, but it did not accept the
// login, or its host key was not accepted. The message is unchanged, and nil stays nil.
func Refused(err error) error {
	if err == nil {
		return nil
	}
	return refusedError{error: err}
}

// IsRefused reports whether err, or an error that it wraps, was marked by [Refused].
func IsRefused(err error) bool {
	_, refused := errors.AsType[refusedError](err)
	return refused
}

// refusal is the last refusal since a link was connected. The zero value is none.
type refusal struct {
	err   error
	pause time.Duration
	until time.Time
}

// record starts the pause that follows err.
func (r *refusal) record(err error) {
	r.err = err
	r.pause = min(max(2*r.pause, RefusalPause), longestRefusalPause)
	r.until = time.Now().Add(r.pause)
}

// check returns the refusal for as long as its pause lasts, and nil otherwise.
func (r *refusal) check() error {
	left := time.Until(r.until)
	if left <= 0 {
		return nil
	}
	return fmt.Errorf("%w (no new login for %v)", r.err, max(left.Round(time.Second), time.Second))
}
