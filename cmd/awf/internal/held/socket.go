package held

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/worker"
	"github.com/awf/awf/internal/unixsock"
)

// checkAfter is how long a connection may go unused and still be trusted. After that a
// client waits one more round trip, so as not to send its command into a link that
// died in silence, as it does when a laptop sleeps.
const checkAfter = 30 * time.Second

// errDismissed ends a connection that is no longer wanted.
var errDismissed = errors.New("disconnected")

// socket serves one connection.
type socket struct {
	slot     slot
	env      envs.ExecutionEnv
	listener net.Listener
	file     os.FileInfo // tells the socket from a successor's
	closed   chan struct{}

	mu       sync.Mutex
	status   Status
	lastUsed time.Time // by the wall clock, which alone counts sleep
}

func listen(o order, env envs.ExecutionEnv) (*socket, error) {
	lanes, ok := env.(interface{ HasLanes() bool })
	s := &socket{slot: o.Slot, env: env, closed: make(chan struct{}), lastUsed: wallClock(), status: Status{
		Target: o.Target, Flags: o.Flags.Destination(), PID: os.Getpid(), Since: time.Now().UTC(), Idle: o.Idle, Unattended: ok && lanes.HasLanes(),
	}}
	if err := unlessMissing(os.Remove(s.slot.socket())); err != nil {
		return nil, err
	}
	listener, err := unixsock.Listen(s.slot.socket())
	if err != nil {
		return nil, err
	}
	s.listener = listener
	s.file, err = os.Stat(s.slot.socket())
	if err = errors.Join(err, s.slot.remember(s.status)); err != nil {
		listener.Close()
	}
	return s, err
}

func wallClock() time.Time { return time.Now().Round(0) }

// serve returns when the connection has ended, and closes it.
func (s *socket) serve(ctx context.Context) {
	ctx, end := context.WithCancelCause(ctx)
	var visitors sync.WaitGroup
	visitors.Go(func() {
		for ctx.Err() == nil {
			if conn, err := s.listener.Accept(); err == nil {
				visitors.Go(func() { s.receive(ctx, end, conn) })
			} else if !errors.Is(err, net.ErrClosed) {
				time.Sleep(10 * time.Millisecond) // out of descriptors, for now
			}
		}
	})
	end(s.await(ctx))
	if context.Cause(ctx) == errDismissed && s.inPlace() {
		_ = s.slot.forget() // what is left expires
	}
	s.listener.Close()
	s.env.Close()
	close(s.closed)
	visitors.Wait()
}

func (s *socket) inPlace() bool {
	current, err := os.Stat(s.slot.socket())
	return err == nil && os.SameFile(current, s.file)
}

// await returns the reason to end the connection.
func (s *socket) await(ctx context.Context) error {
	for {
		s.mu.Lock()
		busy, unused, idle := s.status.Clients > 0, time.Since(s.lastUsed), s.status.Idle
		s.mu.Unlock()
		if busy {
			s.slot.touch()
		} else if unused >= idle || !s.inPlace() {
			return errDismissed
		}
		select {
		case <-time.After(min(max(idle/4, 10*time.Millisecond), time.Second)):
		case <-s.env.Done():
			return s.env.Err()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *socket) receive(ctx context.Context, end context.CancelCauseFunc, conn net.Conn) {
	defer conn.Close()
	if checkPeer(conn) != nil {
		return
	}
	l := newLink(conn)
	g, err := receive[greeting](l)
	if err != nil {
		return
	}
	s.mu.Lock()
	status, doubtful := s.status, s.status.Clients == 0 && time.Since(s.lastUsed) > checkAfter
	s.mu.Unlock()
	if g.Purpose == toUse {
		status = s.admit(g.Idle)
		defer s.dismiss()
		if doubtful {
			s.check(ctx, end)
		}
	}
	if ctx.Err() != nil || s.env.Err() != nil || json.NewEncoder(l).Encode(status) != nil {
		return
	}
	switch g.Purpose {
	case toUse:
		_ = worker.Serve(ctx, s.env, l, worker.Options{Build: "holder"}) // the client sees the outcome
	case toStop:
		end(errDismissed)
		<-s.closed
	}
}

// check ends the connection unless the host answers.
func (s *socket) check(ctx context.Context, end context.CancelCauseFunc) {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	if _, err := s.env.Stat(ctx, "/", envs.StatOptions{}); err != nil && ctx.Err() != nil {
		end(err)
	}
}

func (s *socket) admit(idle time.Duration) Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	if idle > 0 {
		s.status.Idle = idle
		_ = s.slot.remember(s.status) // at worst a successor has the old one
	}
	before := s.status
	s.status.Clients++
	return before
}

func (s *socket) dismiss() {
	s.slot.touch()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.Clients--
	s.lastUsed = wallClock()
}
