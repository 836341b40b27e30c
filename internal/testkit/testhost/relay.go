package testhost

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// relay forwards TCP connections to a server, so that tests can count, silence
// and cut them whatever the server is.
type relay struct {
	listener net.Listener
	in, out  atomic.Int64

	mu       sync.Mutex
	circuits map[*circuit]bool
	stalled  bool // whether new connections are silent
	// tripwire is called once fuse more bytes have passed.
	tripwire func()
	fuse     int64
}

// circuit is one connection through the relay.
type circuit struct {
	drop func()
	// silent circuits carry nothing any more, not even their end.
	silent atomic.Bool
}

func startRelay(t testing.TB, server string) *relay {
	t.Helper()
	r := &relay{listener: listen(t), circuits: map[*circuit]bool{}}
	acceptUntilCleanup(t, r.listener, func(ctx context.Context, client net.Conn) {
		r.forward(ctx, client, server)
	})
	return r
}

func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for c := range r.circuits {
		c.silent.Store(true)
		c.drop()
	}
	r.stalled = false
}

func (r *relay) silence() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for c := range r.circuits {
		c.silent.Store(true)
	}
}

func (r *relay) setStalled(stalled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stalled = stalled
}

func (r *relay) after(bytes int64, fault func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fuse, r.tripwire = bytes, fault
}

// burn counts n bytes against the fuse. If it runs out, burn returns how many of them come
// before the fault, and the fault.
func (r *relay) burn(n int) (before int, fault func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tripwire == nil || int64(n) <= r.fuse {
		r.fuse -= int64(n)
		return n, nil
	}
	fault, r.tripwire = r.tripwire, nil
	return int(r.fuse), fault
}

func (r *relay) forward(ctx context.Context, client net.Conn, addr string) {
	ctx, drop := context.WithCancel(ctx)
	defer drop()
	c := &circuit{drop: drop}
	r.mu.Lock()
	r.circuits[c] = true
	stalled := r.stalled
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.circuits, c)
	}()
	// A server that saw such a connection would count it as a failed login.
	if stalled {
		<-ctx.Done()
		return
	}

	server, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return
	}
	var pumps sync.WaitGroup
	pumps.Go(func() { r.pump(c, server, client, &r.in) })
	pumps.Go(func() { r.pump(c, client, server, &r.out) })
	<-ctx.Done()
	_ = client.Close()
	_ = server.Close()
	pumps.Wait()
}

// pump copies src to dst until the circuit goes silent, or until either fails, which drops it.
func (r *relay) pump(c *circuit, dst, src net.Conn, count *atomic.Int64) {
	send := func(data []byte) bool {
		if c.silent.Load() {
			return false
		}
		count.Add(int64(len(data)))
		_, err := dst.Write(data)
		return err == nil
	}

	buf := make([]byte, 128<<10)
	for {
		n, err := src.Read(buf)
		if c.silent.Load() {
			return
		}
		before, fault := r.burn(n)
		sent := send(buf[:before])
		if fault != nil {
			fault()
			sent = sent && send(buf[before:n])
		}
		if c.silent.Load() {
			return
		}
		if err != nil || !sent {
			c.drop()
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
