package held

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/worker"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/unixsock"
)

// checkAfter is how long a connection may go unused and still be trusted. After that a
// client waits one more round trip, so as not to send its command to a worker that
// has gone unnoticed, as it may while a laptop sleeps.
const checkAfter = 30 * time.Second

// errUnwanted ends a connection that is no longer wanted.
var errUnwanted = errors.New("disconnected")

// socket serves one connection.
type socket struct {
	slot     slot
	env      advisedEnv
	stream   *resume.Client // nil if the connection does not resume
	listener net.Listener
	file     os.FileInfo // tells the socket from a successor's
	closed   chan struct{}

	mu       sync.Mutex
	status   Status
	lastUsed time.Time // by the wall clock, which alone counts sleep
}

func listen(ctx context.Context, req holdRequest, env envs.ExecutionEnv) (*socket, error) {
	lanes, ok := env.(interface{ HasLanes() bool })
	status := Status{
		Target:     req.Target,
		Flags:      req.Flags.Destination(),
		PID:        os.Getpid(),
		Since:      time.Now().UTC(),
		Idle:       req.Idle,
		Unattended: ok && lanes.HasLanes(),
		Resume:     req.Resume,
	}
	s := &socket{
		slot:     req.Slot,
		env:      advisedEnv{ExecutionEnv: env, monitor: resume.NewMonitor()},
		stream:   resume.MonitorOf(env).Client(),
		closed:   make(chan struct{}),
		lastUsed: wallClock(),
		status:   status,
	}
	if s.stream != nil {
		s.status.WorkerSocket = s.stream.Address().Socket
	}

	if err := s.slot.retire(ctx); err != nil {
		return nil, err
	}
	listener, err := unixsock.Listen(s.slot.socket())
	if err != nil {
		return nil, err
	}
	s.listener = listener
	s.file, err = os.Stat(s.slot.socket())
	err = errors.Join(err, s.slot.saveStatus(s.status))
	if err != nil {
		listener.Close()
	}
	return s, err
}

func wallClock() time.Time { return time.Now().Round(0) }

// serve returns when the connection has ended, and closes it.
func (s *socket) serve(ctx context.Context) {
	ctx, end := context.WithCancelCause(ctx)
	var clients sync.WaitGroup
	target := s.status.Target
	clients.Go(func() { s.env.relay(ctx, target) })
	clients.Go(func() {
		unixsock.Accept(ctx, s.listener, func(conn net.Conn) { s.answer(ctx, end, unixsock.NewConn(conn)) })
	})
	end(s.waitForEnd(ctx))
	if context.Cause(ctx) == errUnwanted && s.inPlace() {
		_ = s.slot.remove() // what is left expires
	}
	s.listener.Close()
	s.env.Close()
	close(s.closed)
	clients.Wait()
}

// inPlace reports whether the slot's socket is still this one, and not a later holder's.
func (s *socket) inPlace() bool {
	current, err := os.Stat(s.slot.socket())
	return err == nil && os.SameFile(current, s.file)
}

// waitForEnd waits until there is a reason to end the connection, and returns it.
func (s *socket) waitForEnd(ctx context.Context) error {
	for {
		s.mu.Lock()
		busy := s.status.Clients > 0
		unused := time.Since(s.lastUsed)
		idle := s.status.Idle
		s.mu.Unlock()
		if busy {
			s.slot.touch()
		} else if unused >= idle || !s.inPlace() {
			return errUnwanted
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

// answer serves one client. It calls end if the connection to the host should end.
func (s *socket) answer(ctx context.Context, end context.CancelCauseFunc, conn *unixsock.Conn) {
	if unixsock.CheckPeer(conn.Conn) != nil {
		return
	}
	var h hello
	_ = conn.SetReadDeadline(time.Now().Add(helloLimit)) // If this fails, so does the read.
	if conn.Receive(&h) != nil || conn.SetReadDeadline(time.Time{}) != nil {
		return
	}

	s.mu.Lock()
	status := s.status
	doubtful := s.status.Clients == 0 && time.Since(s.lastUsed) > checkAfter
	s.mu.Unlock()
	if h.Purpose == toUse {
		status = s.addClient(h.Idle)
		defer s.removeClient()
		// If the link can be resumed the client checks, since it decides how long to wait.
		status.Doubtful = doubtful && status.WorkerSocket != ""
		if doubtful && !status.Doubtful {
			s.check(ctx, end)
		}
	}
	link, _ := s.env.monitor.Status()
	status.Down = link.Down
	status.NeedsLogin = link.NeedsLogin
	if ctx.Err() != nil || s.env.Err() != nil || conn.Send(status) != nil {
		return
	}
	switch h.Purpose {
	case toUse:
		var client net.Conn = conn
		if h.Resumes {
			client = patient(conn)
		}
		_ = worker.Serve(ctx, s.env, client, worker.Options{Build: "holder"}) // the client sees the outcome
	case toLend:
		if s.stream != nil {
			borrow(ctx, s.stream, conn)
		}
	case toStop:
		end(errUnwanted)
		<-s.closed
	}
}

// check ends a connection that does not resume, unless the host answers.
func (s *socket) check(ctx context.Context, end context.CancelCauseFunc) {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	if _, err := s.env.Stat(ctx, "/", envs.StatOptions{}); err != nil && ctx.Err() != nil {
		end(err)
	}
}

func (s *socket) addClient(idle time.Duration) Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	if idle > 0 {
		s.status.Idle = idle
		_ = s.slot.saveStatus(s.status) // At worst, a successor gets the old idle time.
	}
	before := s.status
	s.status.Clients++
	return before
}

func (s *socket) removeClient() {
	s.slot.touch()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.Clients--
	s.lastUsed = wallClock()
}
