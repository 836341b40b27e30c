package testhost

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// relay forwards TCP connections to a server, so that tests can count, stall
// and cut them whatever the server is.
type relay struct {
	listener net.Listener
	in, out  atomic.Int64
	stalled  atomic.Bool

	mu      sync.Mutex
	live    context.Context // ends at the next cut
	endLive context.CancelFunc
}

func startRelay(t testing.TB, server string) *relay {
	t.Helper()
	r := &relay{listener: listen(t)}
	r.live, r.endLive = context.WithCancel(context.Background())
	acceptUntilCleanup(t, r.listener, func(ctx context.Context, client net.Conn) {
		r.forward(ctx, client, server)
	})
	return r
}

func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endLive()
	r.live, r.endLive = context.WithCancel(context.Background())
	r.stalled.Store(false)
}

func (r *relay) forward(ctx context.Context, client net.Conn, addr string) {
	r.mu.Lock()
	live := r.live
	r.mu.Unlock()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return
	}
	ctx, drop := context.WithCancel(ctx)
	defer drop()
	defer context.AfterFunc(live, drop)()

	var pumps sync.WaitGroup
	pumps.Go(func() {
		defer drop()
		r.pump(ctx, server, client, &r.in)
	})
	pumps.Go(func() {
		defer drop()
		r.pump(ctx, client, server, &r.out)
	})
	<-ctx.Done()
	_ = client.Close()
	_ = server.Close()
	pumps.Wait()
}

// pump copies src to dst until either fails. During a stall it drops what it has read,
// and waits for the cut.
func (r *relay) pump(ctx context.Context, dst, src net.Conn, count *atomic.Int64) {
	buf := make([]byte, 128<<10)
	for {
		n, err := src.Read(buf)
		if r.stalled.Load() {
			<-ctx.Done()
			return
		}
		count.Add(int64(n))
		_, writeErr := dst.Write(buf[:n])
		if err != nil || writeErr != nil {
			return
		}
	}
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	check(t, err)
	return listener
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

// acceptUntilCleanup runs handle for each connection. When the test ends it
// cancels them, closes their connections and waits.
func acceptUntilCleanup(t testing.TB, listener net.Listener, handle func(context.Context, net.Conn)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				handle(ctx, conn)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		cancel()
		running.Wait()
	})
}
