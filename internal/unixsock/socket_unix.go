//go:build unix

package unixsock

import (
	"context"
	"net"
	"os"
	"path/filepath"
)

// Listen listens at path, and leaves its file there when closed.
func Listen(path string) (listener *net.UnixListener, err error) {
	err = withShortName(path, func(short string) error {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: short})
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o600); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// Dial connects to the socket at path.
func Dial(ctx context.Context, path string) (*Conn, error) {
	var conn net.Conn
	err := withShortName(path, func(short string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", short)
		return err
	})
	if err != nil {
		return nil, err
	}
	return NewConn(conn), nil
}

// withShortName calls use with a name for path that fits in a socket's address. A long
// path is reached through a symbolic link that lasts only for the call.
func withShortName(path string, use func(short string) error) error {
	if len(path) <= MaxPath {
		return use(path)
	}
	dir, err := os.MkdirTemp("/tmp", "awf-")
	if err != nil {
		dir, err = os.MkdirTemp("", "awf-")
	}
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Symlink(filepath.Dir(path), dir+"/d"); err != nil {
		return err
	}
	return use(dir + "/d/" + filepath.Base(path))
}
