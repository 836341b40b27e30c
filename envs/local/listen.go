package local

import (
	"cmp"
	"context"
	"net"

	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/scope"
	"github.com/awf/awf/envs/internal/socket"
)

type listener struct {
	net.Listener
	env    *env
	visit  scope.Operation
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
		if l.visit, err = e.Enter(context.Background()); err != nil {
			l.Listener.Close()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(l.visit, func() {
		defer l.visit.Leave()
		defer close(l.closed)
		l.Listener.Close()
	})
	return l, nil
}

func (l *listener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, socket.Failure("accept", l.Addr(), cmp.Or(fault.Done(l.visit), err))
	}
	conn, err := l.env.adopt(raw, socket.Reset)
	return conn, socket.Failure("accept", l.Addr(), err)
}

func (l *listener) Close() error {
	l.visit.Stop(socket.ErrClosed)
	<-l.closed
	return nil
}
