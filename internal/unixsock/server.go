package unixsock

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/awf/awf/internal/resume"
)

const (
	maxConnections = 64
	// timeLimit bounds reading a request, and again writing its answer. The time in
	// between is the handler's, and time in which the listener's link is down does not count.
	timeLimit = 30 * time.Second
)

// These errors tell a [Handler] why it gets no request.
var (
	ErrBusy     = fmt.Errorf("there are too many connections at once: the most is %d", maxConnections)
	ErrTooLarge = errors.New("the request is too large")
	ErrNoLine   = errors.New("no whole request came within 30 seconds")
)

// A Handler returns the answer to the request in line. If no request could be read, err
// says why, and the answer should report that. Its context ends if the server closes.
type Handler[Response any] func(ctx context.Context, line []byte, err error) Response

// ConnLimit limits the connections of all the servers that share it. The zero value
// is ready to use.
type ConnLimit struct {
	open atomic.Int64
}

// countingListener counts connections as they are accepted. If their goroutines did
// that, a later connection could take the place of an earlier one.
type countingListener struct {
	net.Listener
	limit *ConnLimit
}

// overLimit marks a connection that came while too many were open.
type overLimit struct{ net.Conn }

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if l.limit.open.Add(1) > maxConnections {
		return overLimit{conn}, nil
	}
	return conn, nil
}

// Server answers on one listener.
type Server struct {
	listener net.Listener
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Accept calls handle in a new goroutine for each connection to listener, and closes
// the connection afterwards. It retries after an error, such as a lack of descriptors.
// It returns once the listener is closed and every call of handle has returned. If a
// closed listener fails with an error other than [net.ErrClosed], ctx must end too.
func Accept(ctx context.Context, listener net.Listener, handle func(net.Conn)) {
	const minPause, maxPause = 5 * time.Millisecond, time.Second
	var handlers sync.WaitGroup
	defer handlers.Wait()

	pause := minPause
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			select {
			case <-time.After(pause):
				pause = min(2*pause, maxPause)
				continue
			case <-ctx.Done():
				return
			}
		}
		pause = minPause
		handlers.Go(func() {
			defer conn.Close()
			handle(conn)
		})
	}
}

// Serve starts answering one request, of at most maxRequest bytes, on each connection.
// A listener on another machine should have a [resume.Monitor].
func Serve[Response any](limit *ConnLimit, listener net.Listener, maxRequest int, handle Handler[Response]) *Server {
	ctx, stop := context.WithCancel(context.Background())
	link := resume.MonitorOf(listener)
	answer := func(conn net.Conn) {
		defer limit.open.Add(-1)

		var line []byte
		err := ErrBusy
		if _, refused := conn.(overLimit); !refused {
			line, err = readLine(ctx, link, conn, maxRequest)
		}
		response := handle(ctx, line, err)

		answering, cancel := link.Outlast(ctx)
		defer cancel()
		defer limitTime(answering, link, conn.SetWriteDeadline)()
		_ = NewConn(conn).Send(response) // This fails only if the client has gone.
	}
	s := &Server{listener: listener, stop: stop}
	s.running.Go(func() { Accept(ctx, countingListener{Listener: listener, limit: limit}, answer) })
	return s
}

// limitTime makes a deadline expire when ctx ends or timeLimit is up, unless stop comes first.
func limitTime(ctx context.Context, link *resume.Monitor, setDeadline func(time.Time) error) (stop func()) {
	ctx, cancel := link.WithTimeout(ctx, timeLimit)
	keep := context.AfterFunc(ctx, func() { _ = setDeadline(time.Now()) }) // It fails only with the connection.
	return func() {
		keep()
		cancel()
	}
}

func readLine(ctx context.Context, link *resume.Monitor, conn net.Conn, limit int) ([]byte, error) {
	defer limitTime(ctx, link, conn.SetReadDeadline)()
	line, err := bufio.NewReader(io.LimitReader(conn, int64(limit)+1)).ReadBytes('\n')
	line = bytes.TrimSuffix(line, []byte("\n"))
	switch {
	case len(line) > limit:
		return nil, ErrTooLarge
	case err != nil:
		return nil, ErrNoLine
	}
	return line, nil
}

// Close stops listening and drops idle connections, but lets answers under way finish.
func (s *Server) Close() {
	s.listener.Close()
	s.stop()
	s.running.Wait()
}
