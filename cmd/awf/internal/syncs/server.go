package syncs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/awf/awf/cmd/awf/internal/copyview"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/unixsock"
)

// request is the one line that a client sends. A sync outlives an upgrade, so its fields and
// those of [reply] must keep their meaning.
type request struct {
	Do verb `json:"do"`
}

type verb string

const (
	toLook  verb = "look"
	toFlush verb = "flush"
	toStop  verb = "stop"
)

// reply is the state of a sync once it has done what was asked.
type reply struct {
	State     string    `json:"state"`
	Conflicts []string  `json:"conflicts"`
	LastPass  time.Time `json:"last_pass"`
	// Failure says why a flush has left changes behind.
	Failure string `json:"failure,omitempty"`
}

// duplicateError says that a sync between the same places is running.
type duplicateError struct{ running Sync }

func (e duplicateError) Error() string { return e.running.String() + " is already running" }

// server is the entry of a running sync.
type server struct {
	Sync
	locked   *os.File
	listener net.Listener
	hangUp   context.CancelFunc
	serving  sync.WaitGroup
}

// register gives s an id and makes it known. A detached sync gets a [duplicateError] if its
// pair has a sync. The caller closes the server.
func register(s Sync) (*server, error) {
	dir, err := directory()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := openLock(dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := disk.Lock(lock); err != nil {
		return nil, err
	}

	running, err := runningIn(dir)
	if err != nil {
		return nil, err
	}
	for _, other := range running {
		if s.Task != "" && other.Pair == s.Pair && !other.DryRun {
			return nil, duplicateError{running: other}
		}
	}

	var random [4]byte
	rand.Read(random[:])
	s.Format = recordFormat
	s.ID = fmt.Sprintf("s_%x", random)
	s.Since = time.Now()
	s.PID = os.Getpid()
	s.PIDSpace = pidSpace()
	s.dir = dir

	entry := &server{Sync: s}
	entry.locked, err = disk.OpenLockFile(s.record())
	if err != nil {
		return nil, err
	}
	if err := entry.publish(); err != nil {
		entry.close()
		return nil, err
	}
	return entry, nil
}

// publish writes the record last, so that whoever can read it finds the socket too.
func (s *server) publish() error {
	if err := disk.Lock(s.locked); err != nil {
		return err
	}
	listener, err := unixsock.Listen(s.socket())
	if err != nil {
		return err
	}
	s.listener = listener
	return json.NewEncoder(s.locked).Encode(s.Sync)
}

// serve answers other commands until the server is closed. It calls stop if one asks for that.
func (s *server) serve(ctx context.Context, job *copyview.Job, stop func()) {
	ctx, s.hangUp = context.WithCancel(ctx)
	s.serving.Go(func() {
		unixsock.Accept(ctx, s.listener, func(conn net.Conn) { answer(ctx, conn, job, stop) })
	})
}

func (s *server) close() {
	s.remove()
	if s.listener != nil {
		s.listener.Close()
	}
	if s.hangUp != nil {
		s.hangUp()
	}
	s.serving.Wait()
	s.locked.Close()
}

func answer(ctx context.Context, raw net.Conn, job *copyview.Job, stop func()) {
	defer context.AfterFunc(ctx, func() { raw.Close() })()
	conn := unixsock.NewConn(raw)
	var req request
	if unixsock.CheckPeer(raw) != nil || conn.Receive(&req) != nil {
		return
	}

	var err error
	switch req.Do {
	case toLook:
	case toFlush:
		err = flushWhileWanted(ctx, conn, job)
	case toStop:
		stop()
	default:
		err = errors.New("an earlier release of awf runs it; stop it and start it again")
	}

	status := job.Status()
	response := reply{State: status.State, Conflicts: status.Conflicts, LastPass: status.LastPass}
	if err != nil {
		response.Failure = err.Error()
	}
	if ctx.Err() == nil {
		_ = conn.Send(response) // This fails only if the client has gone.
	}
}

// flushWhileWanted gives up when the client hangs up, so that a stuck sync collects no waiters.
func flushWhileWanted(ctx context.Context, client io.Reader, job *copyview.Job) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, client) // It returns once either end is closed.
		cancel()
	}()
	return job.Flush(ctx)
}
