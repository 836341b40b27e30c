package local

import (
	"context"
	"net"

	"github.com/awf/awf/envs/internal/scope"
	"github.com/awf/awf/envs/internal/socket"
)

// listener is a listening socket that ends with its scope.
type listener struct {
	net.Listener
	env    *env
	op     scope.Operation
	closed chan struct{}
}

func (e *env) Listen(ctx context.Context, network, address string) (net.Listener, error) {
	l := &listener{env: e, closed: make(chan struct{})}
	err := e.onAddress(ctx, "listen", network, address, func(ctx context.Context, address string) (err error) {
		if network == "unix" {
			l.Listener, err = listenUnix(address)
		} else {
			l.Listener, err = listenTCP(ctx, network, address)
		}
		if err != nil {
			return err
		}
		// The listener outlives ctx, so it is an operation of its own.
		l.op, err = e.Enter(context.Background())
		if err != nil {
			l.Listener.Close()
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	context.AfterFunc(l.op, func() {
		defer l.op.Leave()
		defer close(l.closed)
		l.Listener.Close()
	})
	return l, nil
}

func (l *listener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, socket.Failure("accept", l.Addr(), doneOr(l.op, err))
	}
	conn, err := l.env.bindToScope(raw, socket.Reset)
	return conn, socket.Failure("accept", l.Addr(), err)
}

func (l *listener) Close() error {
	l.op.Stop(socket.ErrClosed)
	<-l.closed
	return nil
}
