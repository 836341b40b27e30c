package held

import (
	"context"
	"net"
)

// No holder runs on Windows, where [directory] refuses before any of these is needed.

func spawn() (*net.UnixConn, error) { return nil, checkSupported() }

func becomeHolder() (context.Context, context.CancelFunc) {
	return context.WithCancel(context.Background())
}

func detach() {}
