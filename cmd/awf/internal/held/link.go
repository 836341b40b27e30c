package held

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/awf/awf/internal/resume"
)

// outageTick is the unit in which a client counts an outage. A clock would also count
// the time in which the client is stopped.
const outageTick = 250 * time.Millisecond

// link is a client's socket to a holder. It tells the user of the holder's outages, and
// hangs up when one lasts longer than the client bears. The holder then stops the
// client's commands as soon as it can.
type link struct {
	net.Conn
	// life ends with the link. Its cause is an [outageError] if the client has given up.
	life     context.Context
	end      context.CancelCauseFunc
	watchers sync.WaitGroup
}

// outageError says that a client has given up waiting for the holder's link.
type outageError struct{ limit time.Duration }

func (e outageError) Error() string { return fmt.Sprintf("gave up reconnecting after %v", e.limit) }

func newLink(conn net.Conn) *link {
	l := &link{Conn: conn}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

// watch follows the holder's link to the named target until l is closed.
func (l *link) watch(monitor *resume.Monitor, name string, r Request) {
	limit := r.Resume
	if limit == 0 {
		limit = resume.PlainLimit
	}
	l.watchers.Go(func() { l.limitOutages(monitor, limit) })
	// A script that has not asked for resuming gets no new lines on its stderr.
	if r.Options.Notices != nil && r.Resume > 0 {
		l.watchers.Go(func() { monitor.Announce(l.life, r.Options.Notices, name) })
	}
}

func (l *link) limitOutages(monitor *resume.Monitor, limit time.Duration) {
	var outage time.Duration
	for outage < limit {
		status, changed := monitor.Status()
		var tick <-chan time.Time
		if status.Down {
			tick = time.After(outageTick)
		} else {
			outage = 0
		}
		select {
		case <-tick:
			outage += outageTick
		case <-changed:
		case <-l.life.Done():
			return
		}
	}
	l.end(outageError{limit: limit})
	l.Conn.Close()
}

// gaveUp returns the [outageError] that has ended the link, or nil.
func (l *link) gaveUp() error {
	if err, ok := errors.AsType[outageError](context.Cause(l.life)); ok {
		return err
	}
	return nil
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	return n, l.explain(err)
}

func (l *link) Write(p []byte) (int, error) {
	n, err := l.Conn.Write(p)
	return n, l.explain(err)
}

func (l *link) explain(err error) error {
	if err != nil && l.gaveUp() != nil {
		return l.gaveUp()
	}
	return err
}

func (l *link) Close() error {
	l.end(nil)
	err := l.Conn.Close()
	l.watchers.Wait()
	return err
}

// patientConn is either end of the socket of a client that resumes. The protocol sets no
// limit on the silence of a stream that has a monitor, so a client that is stopped keeps
// its commands. The socket itself reports one that dies.
type patientConn struct {
	net.Conn
	monitor *resume.Monitor
}

func patient(conn net.Conn) net.Conn { return patientConn{Conn: conn, monitor: resume.NewMonitor()} }

// LinkMonitor is for [resume.MonitorOf].
func (c patientConn) LinkMonitor() *resume.Monitor { return c.monitor }
