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
	return wire.None{}, relayConn(ctx, call, conn)
}

func (n *network) listen(ctx context.Context, call *wire.Call, on wire.Addr) (wire.None, error) {
	listener, err := n.env.Listen(ctx, on.Network, on.Address)
	if err != nil {
		return wire.None{}, err
	}
	defer listener.Close()
	defer n.listeners.add(call, listener)()
	if err := wire.Send(ctx, call.Stream(wire.Values), wire.AddrOf(listener.Addr()), nil); err != nil {
		return wire.None{}, err
	}
	<-ctx.Done()
	return wire.None{}, nil
}

// accept does not watch ctx while it waits. A client cancels it only when it closes
// the listener, which ends the wait.
func (n *network) accept(ctx context.Context, call *wire.Call, r wire.OnHandle[wire.None]) (wire.None, error) {
	listener, open := n.listeners.find(r.Handle)
	if !open {
		return wire.None{}, socket.ErrClosed
	}
	conn, err := listener.Accept()
	if err != nil {
		return wire.None{}, socket.Cause(err)
	}
	return wire.None{}, relayConn(ctx, call, conn.(envs.Conn))
}

// relayConn serves a connection until the client has closed it and all that it wrote
// is passed on. Any other end resets it.
func relayConn(ctx context.Context, call *wire.Call, conn envs.Conn) error {
	var copies sync.WaitGroup
	defer copies.Wait()
	ctx, stop := fault.WithStop(ctx)
	defer stop(nil)
	copies.Go(func() {
		<-ctx.Done()
		socket.Reset(conn)
	})

	values := call.Stream(wire.Values)
	data := call.Stream(wire.Data).Pipe(ctx)
	ends := wire.Ends{Local: wire.AddrOf(conn.LocalAddr()), Remote: wire.AddrOf(conn.RemoteAddr())}
	if err := wire.Send(ctx, values, ends, nil); err != nil {
		return err
	}
	written := make(chan struct{})
	copies.Go(func() {
		defer close(written)
		if _, err := data.WriteTo(conn); err != nil {
			// The connection stays open: what the peer sent before it left is still to be read.
			data.Refuse()
			return
		}
		conn.CloseWrite()
	})
	copies.Go(func() {
		_, err := data.ReadFrom(conn)
		switch err {
		case nil:
			data.End()
		case io.ErrClosedPipe:
			// The client has closed. Keep reading, because a peer that is blocked in a write
			// would never read what the client sent.
			_, _ = io.Copy(io.Discard, conn)
		default:
			stop(socket.Cause(err))
		}
	})

	// The client closes the connection by ending the Values stream.
	if _, err := wire.Receive[wire.None](ctx, values); err != io.EOF {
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
