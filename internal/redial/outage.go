package redial

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/awf/awf/internal/text"
)

// outage is the time from noticing a loss to the next connection.
type outage struct {
	nextAttempt time.Time
	lastFailure error
	explained   bool
}

// dialIfDue returns the live connection, making one attempt if the pause is over.
// Without a connection it returns a copy of the outage. The pause is shared, so any
// number of callers make no more attempts than one does.
func (l *Link[C]) dialIfDue(ctx context.Context) (conn C, down *outage) {
	if l.lock(ctx) != nil {
		return conn, &outage{}
	}
	defer l.unlock()
	if conn, live := l.Current(); live {
		return conn, nil
	}
	l.noticeLoss()
	if err := l.checkRefusal(ctx); err != nil {
		return conn, &outage{nextAttempt: l.refusal.until, lastFailure: l.refusal.err}
	}
	if time.Now().Before(l.outage.nextAttempt) {
		return conn, new(*l.outage)
	}

	l.pause = min(max(2*l.pause, firstPause), longestPause)
	conn, err := l.dial(ctx)
	if err == nil {
		return conn, nil
	}
	l.outage.nextAttempt = l.afterPause()
	if ctx.Err() == nil {
		l.outage.lastFailure = err
		l.explainLongOutage()
	}
	return conn, new(*l.outage)
}

// noticeLoss starts an outage, unless one is under way or there never was a connection.
func (l *Link[C]) noticeLoss() {
	latest := l.latest.Load()
	if latest == nil || l.outage != nil {
		return
	}
	(*latest).Close()
	l.say("connection lost; reconnecting")
	// A connection that fell soon after it was made counts as a failed attempt.
	if time.Since(l.openedAt) > longestPause {
		l.pause = 0
	}
	l.outage = &outage{nextAttempt: l.afterPause()}
}

// afterPause returns the time of the next attempt. The jitter keeps the clients of a
// restarted server from all coming back at once.
func (l *Link[C]) afterPause() time.Time {
	return time.Now().Add(l.pause - rand.N(l.pause/4+1))
}

// explainLongOutage gives the reason once the pause is at its longest.
func (l *Link[C]) explainLongOutage() {
	if l.pause == longestPause && !l.outage.explained {
		l.outage.explained = true
		l.say("still reconnecting: " + text.Escape(l.outage.lastFailure.Error()))
	}
}
