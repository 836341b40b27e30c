//go:build unix

package held

import (
	"context"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/tty"
)

// spawn starts a holder and returns the socket that is its stdin. If there is a
// terminal the holder keeps it until it detaches, so that it and the system's ssh can ask
// for passwords there.
func spawn() (*net.UnixConn, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	terminal, noTerminal := tty.Open()
	if noTerminal == nil {
		terminal.Close()
	}
	cmd := exec.Command(proc.Executable(), Command)
	cmd.Stdin = theirs
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: noTerminal != nil}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go cmd.Wait() //nolint:errcheck // It only reaps a holder that ends before this process.
	control, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	return control.(*net.UnixConn), nil
}

func socketPair() (a, b *os.File, err error) {
	// Not every system can make the sockets close-on-exec from the start.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "holder"), os.NewFile(uintptr(fds[1]), "launcher"), nil
}

// becomeHolder returns a context that TERM ends.
func becomeHolder() (context.Context, context.CancelFunc) {
	proc.CloseInherited(unix.Stderr + 1)

	// The terminal's signals are meant for the launcher, which passes on what matters.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP)
	return signal.NotifyContext(context.Background(), syscall.SIGTERM)
}

// detach lets go of the launcher's terminal, directory and socket, as far as it can.
func detach() {
	_, _ = unix.Setsid()
	_ = os.Chdir("/")
	_ = unix.Dup2(unix.Stdout, unix.Stdin) // the null device
}
