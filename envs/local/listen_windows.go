package local

import (
	"context"
	"net"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/hint"
)

var errNoUnixSockets = hint.With(fault.New(envs.ErrUnsupported, "awf has no Unix sockets on Windows"),
	"use a TCP port on 127.0.0.1")

func listenTCP(ctx context.Context, network, address string) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, network, address)
}

func checkUnixAddress(string) error { return errNoUnixSockets }

func listenUnix(string) (net.Listener, error) { return nil, errNoUnixSockets }
