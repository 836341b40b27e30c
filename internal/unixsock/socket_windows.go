package unixsock

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/awf/awf/internal/hint"
)

var errNoSockets = hint.With(fmt.Errorf("%w: awf has no Unix sockets on Windows", errors.ErrUnsupported),
	"do this on Linux or macOS, or in WSL")

// Listen fails with [errors.ErrUnsupported].
func Listen(string) (*net.UnixListener, error) { return nil, errNoSockets }

// Dial fails with [errors.ErrUnsupported].
func Dial(context.Context, string) (*Conn, error) { return nil, errNoSockets }

// CheckPeer fails with [errors.ErrUnsupported].
func CheckPeer(net.Conn) error { return errNoSockets }
