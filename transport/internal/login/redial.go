package login

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/awf/awf/internal/resume"
)

// firstToGreet starts a connection at the attempt's pace, and returns the first on which
// the server speaks. The earlier ones stay pending, because a short time limit would never
// get through a deep queue. It fails once none is pending.
func firstToGreet(
	ctx context.Context, attempt *resume.Attempt, dial func(context.Context) (net.Conn, error),
) (net.Conn, error) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	type result struct {
		conn net.Conn
		err  error
	}
	results := make(chan result)
	var silent atomic.Int64 // how many are connected but have not spoken
	try := func() {
		conn, err := dial(ctx)
		if err == nil {
			silent.Add(1)
			conn, err = awaitGreeting(ctx, conn.(*net.TCPConn))
			silent.Add(-1)
		}
		select {
		case results <- result{conn: conn, err: err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}

	ticker := time.NewTicker(attempt.Pace)
	defer ticker.Stop()
	running.Go(try)
	for pending, ticks := 1, 0; ; {
		select {
		case r := <-results:
			pending--
			if r.err == nil || pending == 0 {
				return r.conn, r.err
			}
		case <-ticker.C:
			// A silent peer may be a proxy whose own link is down, or an sshd that is slow
			// and that counts every connection which is left unused.
			ticks++
			if silent.Load() == 0 || ticks%2 == 0 {
				pending++
				running.Go(try)
			}
		case <-attempt.Wanted.Done():
			return nil, context.Canceled
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// awaitGreeting waits for the server's first byte. It closes conn if none comes.
func awaitGreeting(ctx context.Context, conn *net.TCPConn) (net.Conn, error) {
	keepOpen := context.AfterFunc(ctx, func() { conn.Close() })
	first := make([]byte, 1)
	_, err := io.ReadFull(conn, first)
	if keepOpen() && err == nil {
		return &greetedConn{TCPConn: conn, unread: first}, nil
	}
	conn.Close()
	return nil, errors.New("it hung up before its greeting")
}

// greetedConn is a connection whose first bytes have been read, and are read again.
type greetedConn struct {
	*net.TCPConn
	unread []byte
}

func (c *greetedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.TCPConn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
