//go:build unix

package local

import (
	"context"
	"io/fs"
	"math"
	"net"
	"os"
	"syscall"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/hint"
)

type tcpListener struct{ *net.TCPListener }

func listenTCP(ctx context.Context, network, address string) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	l, err := config.Listen(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return tcpListener{l.(*net.TCPListener)}, nil
}

// Close shuts the socket down first. A command that is being started holds a copy
// of the descriptor until its exec, which would keep the port busy.
func (l tcpListener) Close() error {
	if raw, err := l.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) // The BSDs refuse this for a listening socket.
		})
	}
	return l.TCPListener.Close()
}

const maxSocketPath = len(syscall.RawSockaddrUnix{}.Path) - 1

func checkUnixAddress(path string) error {
	if len(path) > maxSocketPath {
		return hint.With(fault.New(envs.ErrInvalid, "a socket's path has at most %d bytes", maxSocketPath),
			"use a shorter path, or a link to its directory")
	}
	return nil
}

type unixListener struct {
	net.Listener
	path string
	file fs.FileInfo
}

// listenUnix sets the file's mode between bind and listen, when nobody can
// connect yet. Package net leaves no room for that, and the umask is shared.
func listenUnix(path string) (_ net.Listener, err error) {
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	original := os.NewFile(uintptr(fd), path)
	defer original.Close()

	if err := syscall.Bind(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			os.Remove(path)
		}
	}()
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, err
	}
	// The kernel lowers the backlog to its own limit.
	if err := syscall.Listen(fd, math.MaxInt16); err != nil {
		return nil, err
	}
	l := unixListener{path: path}
	l.file, err = os.Lstat(path)
	if err != nil {
		return nil, err
	}
	l.Listener, err = net.FileListener(original)
	return l, err
}

// Close removes the socket's file, unless another file has taken its place.
func (l unixListener) Close() error {
	if now, err := os.Lstat(l.path); err == nil && os.SameFile(now, l.file) {
		os.Remove(l.path)
	}
	return l.Listener.Close()
}
