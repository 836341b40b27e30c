//go:build unix

package helper

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/awf/awf/internal/cores"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/resume"
)

// serve serves one client on standard input and output, until that link ends.
func serve([]string) error {
	ctx, stop := becomeWorker(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	link, err := openStdio(unix.Stdin, unix.Stdout)
	if err != nil {
		return err
	}
	return serveMachine(ctx, link)
}

// serveResumable is [serve] on a stream that the client can return to through a socket.
func serveResumable([]string) error {
	ctx, stop := becomeWorker(syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	link, err := openStdio(unix.Stdin, unix.Stdout)
	if err != nil {
		return err
	}

	host, _ := os.Hostname() // The name only tells the machines behind one target apart.
	socket, err := listenForLinks()
	if err != nil {
		// The client is told that there is no socket, and works without resuming.
		return serveMachine(ctx, resume.NewServer(link, resume.Address{Host: host}))
	}
	stream := resume.NewServer(firstLink{stdio: link}, resume.Address{Host: host, Socket: socket.path()})
	closeSocket := socket.serve(stream)
	defer closeSocket()
	return serveMachine(ctx, stream)
}

// becomeWorker returns a context that the given signals end.
func becomeWorker(ending ...os.Signal) (context.Context, context.CancelFunc) {
	// Unhandled, a lost client would kill the worker before it stopped its commands.
	// signal.Ignore would do, but commands would inherit it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	proc.GuardSessions()
	cores.Conserve()
	return signal.NotifyContext(context.Background(), ending...)
}

// firstLink is the standard input and output that a resumable worker started with.
type firstLink struct{ *stdio }

// Abandon lets go of the standard streams altogether, so that the SSH session can end.
func (l firstLink) Abandon() {
	l.Close()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer null.Close()
	for _, fd := range []int{unix.Stdin, unix.Stdout, unix.Stderr} {
		_ = unix.Dup2(int(null.Fd()), fd) // At worst the session lingers.
	}
}
