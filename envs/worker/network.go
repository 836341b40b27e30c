package worker

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/socket"
	"github.com/awf/awf/envs/internal/wire"
)

// lingerLimit is how long a peer has to take what was written before a Close.
const lingerLimit = 5 * time.Minute

type network struct {
	env       envs.Network
	listeners handles[net.Listener]
}

func (s *server) handleNetwork(h wire.Handlers) {
	n := &network{env: s.env}
	wire.Dial.Handle(h, n.dial)
	wire.Listen.Handle(h, n.listen)
	wire.Accept.Handle(h, n.accept)
	wire.Fetch.Handle(h, n.fetch)
}

func (n *network) dial(ctx context.Context, call *wire.Call, to wire.Addr) (wire.None, error) {
	conn, err := n.env.Dial(ctx, to.Network, to.Address)
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, carry(ctx, call, conn)
}

func (n *network) listen(ctx context.Context, call *wire.Call, on wire.Addr) (wire.None, error) {
	listener, err := n.env.Listen(ctx, on.Network, on.Address)
	if err != nil {
		return wire.None{}, err
	}
	defer listener.Close()
	defer n.listeners.publish(call, listener)()
	if err := wire.Send(ctx, call.Stream(wire.Events), wire.AddrOf(listener.Addr()), nil); err != nil {
		return wire.None{}, err
	}
	<-ctx.Done()
	return wire.None{}, nil
}

// accept waits until its listener is closed, which is the only time that a
// client cancels it.
func (n *network) accept(ctx context.Context, call *wire.Call, r wire.OnHandle[wire.None]) (wire.None, error) {
	listener, open := n.listeners.find(r.Handle)
	if !open {
		return wire.None{}, socket.ErrClosed
	}
	conn, err := listener.Accept()
	if err != nil {
		return wire.None{}, socket.Cause(err)
	}
	return wire.None{}, carry(ctx, call, conn.(envs.Conn))
}

// carry serves a connection until the client has closed it and all that it wrote
// is passed on. Any other end resets it.
func carry(ctx context.Context, call *wire.Call, conn envs.Conn) error {
	var copies sync.WaitGroup
	defer copies.Wait()
	ctx, stop := fault.WithStop(ctx)
	defer stop(nil)
	copies.Go(func() {
		<-ctx.Done()
		socket.Reset(conn)
	})

	events, data := call.Stream(wire.Events), call.Stream(wire.Data).Pipe(ctx)
	if err := wire.Send(ctx, events, wire.Ends{Local: wire.AddrOf(conn.LocalAddr()), Remote: wire.AddrOf(conn.RemoteAddr())}, nil); err != nil {
		return err
	}
	written := make(chan struct{})
	copies.Go(func() {
		defer close(written)
		if _, err := data.WriteTo(conn); err != nil {
			data.Refuse() // What the peer said before it left is still to be read.
		} else {
			conn.CloseWrite()
		}
	})
	copies.Go(func() {
		switch _, err := data.ReadFrom(conn); err {
		case nil:
			data.End()
		case io.ErrClosedPipe:
			// The client has closed, and a peer that is stuck writing would not read.
			_, _ = io.Copy(io.Discard, conn)
		default:
			stop(socket.Cause(err))
		}
	})

	if _, err := wire.Receive[wire.None](ctx, events); err != io.EOF {
		return err
	}
	select {
	case <-written:
		if ctx.Err() == nil {
			conn.Close()
		}
	case <-time.After(lingerLimit):
	}
	return fault.Done(ctx)
}
