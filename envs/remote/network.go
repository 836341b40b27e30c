package remote

import (
	"context"
	"net"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/socket"
	"github.com/awf/awf/envs/internal/wire"
)

func (e *env) Dial(ctx context.Context, network, address string) (envs.Conn, error) {
	address = socket.Resolve(e.State, network, address)
	return openConn(ctx, e, wire.Dial, address, wire.Addr{Network: network, Address: address})
}

// openSocket is open for a handle that outlives ctx, which covers only the opening.
func openSocket[Opened, Request any](
	ctx context.Context, e *env, m wire.Method[Request, wire.None], address string, request Request,
) (x *exchange[Request, wire.None], opened Opened, err error) {
	if err := fault.Done(ctx); err != nil {
		return nil, opened, fault.Wrap(m.Name, address, err)
	}
	life, stop := fault.WithStop(context.Background())
	detach := context.AfterFunc(ctx, func() { stop(fault.Done(ctx)) })
	x, opened, err = open[Opened](life, e, m, address, request)
	if detach() {
		return x, opened, err
	}
	if err == nil {
		defer x.Leave()
		_, _ = x.finish(fault.Done(ctx))
	}
	// The worker may have answered before life saw the end of ctx, as when it closes a
	// listener under an Accept. Only the reason of ctx is a net.ErrClosed.
	return nil, opened, fault.Wrap(m.Name, address, fault.Done(ctx))
}

type listener struct {
	env    *env
	x      *exchange[wire.Addr, wire.None]
	addr   net.Addr
	closed chan struct{}
}

func (e *env) Listen(ctx context.Context, network, address string) (net.Listener, error) {
	address = socket.Resolve(e.State, network, address)
	request := wire.Addr{Network: network, Address: address}
	x, addr, err := openSocket[wire.Addr](ctx, e, wire.Listen, address, request)
	if err != nil {
		return nil, err
	}
	l := &listener{env: e, x: x, addr: addr.Net(), closed: make(chan struct{})}
	context.AfterFunc(x, func() {
		defer x.Leave()
		defer close(l.closed)
		_, _ = x.reply() // The reply says only that the socket is gone.
	})
	return l, nil
}

func (l *listener) Accept() (net.Conn, error) {
	return openConn(l.x, l.env, wire.Accept, l.addr.String(), wire.OnHandle[wire.None]{Handle: l.x.call.ID()})
}

func (l *listener) Addr() net.Addr { return l.addr }

func (l *listener) Close() error {
	l.x.Stop(socket.ErrClosed)
	<-l.closed
	return nil
}
