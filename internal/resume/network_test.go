package resume

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var testAddress = Address{Host: "web1", Socket: "/tmp/awf-link-1-a/socket"}

// network joins a client and a server by links that a test can cut, silence and delay.
type network struct {
	client *Client
	server *Server
	guard  fakeGuard
	dials  atomic.Int64
	// refusal, unless nil, answers each dial in place of the server.
	refusal atomic.Pointer[func(Link) error]

	mu      sync.Mutex
	wires   []*wire
	running sync.WaitGroup
}

// wire is the middle of one link.
type wire struct {
	near, far net.Conn
	silent    atomic.Bool
	lag       atomic.Int64 // a delay for the next bytes toward the client
}

type fakeGuard struct{ dismissed, handedOver atomic.Bool }

func (g *fakeGuard) Dismiss()  { g.dismissed.Store(true) }
func (g *fakeGuard) HandOver() { g.handedOver.Store(true) }

// newNetwork starts both ends. The client has a guard unless adjust removes it.
func newNetwork(t *testing.T, adjust func(*Options)) *network {
	t.Helper()
	n := new(network)
	near, far := n.newLink()
	n.server = NewServer(far, testAddress)
	address, err := ReadHello(t.Context(), near)
	if err != nil || address != testAddress {
		t.Fatalf("the hello gave %v, %v", address, err)
	}

	opts := Options{Limit: Forever, WorkerWait: DefaultWorkerWait, Dial: n.dial, Guard: &n.guard}
	if adjust != nil {
		adjust(&opts)
	}
	n.client = NewClient(near, address, opts)
	t.Cleanup(func() {
		n.client.Close()
		n.server.Close()
		n.cut()
		n.running.Wait()
	})
	return n
}

func (n *network) newLink() (near, far Link) {
	w := new(wire)
	near, w.near = net.Pipe()
	far, w.far = net.Pipe()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.wires = append(n.wires, w)
	n.running.Go(func() { w.carry(w.far, w.near, new(atomic.Int64)) })
	n.running.Go(func() { w.carry(w.near, w.far, &w.lag) })
	return near, far
}

// carry copies in small pieces, so that a cut can fall within a record.
func (w *wire) carry(to, from net.Conn, lag *atomic.Int64) {
	piece := make([]byte, 5000)
	for {
		n, err := from.Read(piece)
		if w.silent.Load() {
			return
		}
		time.Sleep(time.Duration(lag.Swap(0)))
		if err == nil {
			_, err = to.Write(piece[:n])
		}
		if err != nil {
			to.Close()
			from.Close()
			return
		}
	}
}

func (n *network) dial(context.Context, Attempt) (Link, error) {
	const loginTime = 300 * time.Millisecond
	n.dials.Add(1)
	time.Sleep(loginTime)
	near, far := n.newLink()
	refuse := n.refusal.Load()
	if refuse == nil {
		n.running.Go(func() { n.server.Add(far, nil) })
		return near, nil
	}
	return near, (*refuse)(far)
}

func (n *network) eachWire(do func(*wire)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, w := range n.wires {
		do(w)
	}
}

func (n *network) cut() {
	n.eachWire(func(w *wire) {
		w.near.Close()
		w.far.Close()
	})
}

func (n *network) silence() { n.eachWire(func(w *wire) { w.silent.Store(true) }) }

// failDials makes every dial fail with err, or none if err is nil.
func (n *network) failDials(err error) {
	if err == nil {
		n.refusal.Store(nil)
		return
	}
	n.refusal.Store(new(func(Link) error { return err }))
}

// leadTo makes every dial reach a host that has no such worker.
func (n *network) leadTo(host string) {
	n.refusal.Store(new(func(far Link) error {
		n.running.Go(func() { _ = SayGone(far, host) })
		return nil
	}))
}

// echo has the server send back what it gets. The channel yields why that ended.
func (n *network) echo() <-chan error {
	ended := make(chan error, 1)
	n.running.Go(func() {
		_, err := io.Copy(n.server, n.server)
		n.server.Close()
		ended <- err
	})
	return ended
}

// roundTrip sends a byte to the echo, and returns how long its return took.
func (n *network) roundTrip() (time.Duration, error) {
	start := time.Now()
	if _, err := n.client.Write([]byte{7}); err != nil {
		return time.Since(start), err
	}
	var back [1]byte
	_, err := io.ReadFull(n.client, back[:])
	if err == nil && back[0] != 7 {
		err = errors.New("another byte came back")
	}
	return time.Since(start), err
}
