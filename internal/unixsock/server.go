package unixsock

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

const (
	maxConnections = 64
	// timeLimit bounds reading a request, and again writing its answer. The time in
	// between is the handler's.
	timeLimit = 30 * time.Second
)

// The reasons why a handler gets no request.
var (
	ErrBusy     = fmt.Errorf("there are too many connections at once: the most is %d", maxConnections)
	ErrTooLarge = errors.New("the request is too large")
	ErrNoLine   = errors.New("no whole request came within 30 seconds")
)

// A Handler returns the answer to a request, or to its failure to arrive. Its
// context ends if the server closes.
type Handler[Response any] func(ctx context.Context, line []byte, err error) Response

// Plane counts the connections of several servers together. The zero value is ready.
type Plane struct {
	mu   sync.Mutex
	open int
}

func (p *Plane) count(delta int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open += delta
	return p.open
}

// Server answers on one listener.
type Server struct {
	listener net.Listener
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Serve starts answering requests of at most maxRequest bytes.
func Serve[Response any](p *Plane, listener net.Listener, maxRequest int, handle Handler[Response]) *Server {
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{listener: listener, stop: stop}
	s.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			busy := p.count(1) > maxConnections
			s.running.Go(func() {
				defer conn.Close()
				defer p.count(-1)
				var line []byte
				err := ErrBusy
				if !busy {
					line, err = readLine(ctx, conn, maxRequest)
				}
				answer, _ := json.Marshal(handle(ctx, line, err)) // answers are plain structs
				_ = conn.SetWriteDeadline(time.Now().Add(timeLimit))
				_, _ = conn.Write(append(answer, '\n')) // the client may have gone
			})
		}
	})
	return s
}

func readLine(ctx context.Context, conn net.Conn, limit int) ([]byte, error) {
	_ = conn.SetReadDeadline(time.Now().Add(timeLimit)) // fails only with the connection
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	line, err := bufio.NewReader(io.LimitReader(conn, int64(limit)+1)).ReadBytes('\n')
	switch line = bytes.TrimSuffix(line, []byte("\n")); {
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
