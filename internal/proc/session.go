//go:build unix

package proc

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Leader is the first process of a session. Until Reap it stays a zombie after
// its exit, so that its id, which is the session's, cannot be given to another.
type Leader struct {
	pid      int
	terminal *Pty // or nil
	exited   chan struct{}

	mu     sync.Mutex
	reaped bool
	// unguard, unless nil, takes the session from its guard. It must be called before
	// the leader's id can be given to another process.
	unguard func()
}

// Start starts a session. The caller must call [Leader.Reap].
func Start(spec Spec) (*Leader, error) {
	if len(spec.Argv) > 1 && spec.Argv[1] == TurnCommand {
		return startWithOwnGuard(spec)
	}
	guarded := guardingSessions()
	l, err := startLeader(spec, guarded)
	if err == nil && guarded {
		l.scheduleGuard()
	}
	return l, err
}

// startWithOwnGuard starts a helper command, and the same helper as its guard. That
// works in a program that cannot run helper commands itself.
func startWithOwnGuard(spec Spec) (*Leader, error) {
	guard, err := startStoppingGuard(spec.Path)
	if err != nil {
		return nil, err
	}
	l, err := startLeader(spec, false)
	if err != nil {
		guard.Dismiss()
		return nil, err
	}
	guard.add(l.pid)
	l.unguard = guard.Dismiss
	return l, nil
}

func startLeader(spec Spec, tied bool) (*Leader, error) {
	pid, err := spawn(spec, tied)
	if err != nil {
		return nil, err
	}
	l := &Leader{pid: pid, terminal: spec.Terminal, exited: make(chan struct{})}
	go func() {
		awaitExit(pid)
		close(l.exited)
	}()
	return l, nil
}

// unread receives the signals that this process goes on ignoring.
var unread = make(chan os.Signal, 1)

// restoreSignals keeps children from ignoring HUP and INT because nohup or a shell's &
// made this process do so. They inherit an ignored signal, but not a handler.
func restoreSignals() {
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(unread, sig)
		}
	}
}

// CloseInherited closes the descriptors, from first upwards, that this process's parent
// left open, such as a shell's lock or pipe. Whoever waits for those to close would
// otherwise wait for this process too. Go's own are close-on-exec, and are left alone.
func CloseInherited(first int) {
	for fd := first; fd < 1024; fd++ {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}

// spawn starts a session and returns its id. If tied is set, the leader gets a TERM
// when this process dies, on systems that can do that.
func spawn(spec Spec, tied bool) (int, error) {
	restoreSignals()
	attr := &syscall.ProcAttr{Dir: spec.Dir, Env: spec.Env, Sys: &syscall.SysProcAttr{Setsid: true}}
	if tied {
		tie(attr.Sys)
	}
	if spec.Terminal != nil {
		slave := spec.Terminal.slave
		spec.Files = append([]*os.File{slave, slave, slave}, spec.Files...)
		attr.Sys.Setctty = true
	}
	for _, f := range spec.Files {
		attr.Files = append(attr.Files, f.Fd())
	}
	defer runtime.KeepAlive(spec.Files)
	pid, err := syscall.ForkExec(spec.Path, spec.Argv, attr)
	// A program that was just written is busy while any child forked meanwhile
	// still holds the descriptor, which is until that child's own exec.
	for pause := time.Millisecond; errors.Is(err, syscall.ETXTBSY) && pause < time.Second/4; pause *= 2 {
		time.Sleep(pause)
		pid, err = syscall.ForkExec(spec.Path, spec.Argv, attr)
	}
	if shell := ShellFallback(err, spec.Dir, spec.Path, spec.Argv); shell != nil {
		return syscall.ForkExec(shell[0], shell, attr)
	}
	return pid, err
}

// ID returns the id of the process and of its session.
func (l *Leader) ID() int { return l.pid }

// Exited is closed once the leader has exited.
func (l *Leader) Exited() <-chan struct{} { return l.exited }

// Signal sends the named signal ("TERM") to the terminal's foreground process
// group, or else the leader's, unless the leader has been reaped. An unknown name
// is EINVAL.
func (l *Leader) Signal(name string) error {
	sig := unix.SignalNum("SIG" + name)
	if sig == 0 {
		return syscall.EINVAL
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reaped {
		return nil
	}
	group := l.pid
	if l.terminal != nil {
		group = cmp.Or(l.terminal.foreground(), group)
	}
	if err := unix.Kill(-group, sig); !errors.Is(err, unix.ESRCH) {
		return err
	}
	return nil
}

// Reap waits for the leader and returns its exit code, or 128 plus the number
// of the signal that killed it, and that signal's name.
func (l *Leader) Reap() (code int, signal string) {
	<-l.exited
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reaped = true
	if l.unguard != nil {
		l.unguard()
	}

	status, err := reap(l.pid)
	if err != nil {
		return -1, ""
	}
	if !status.Signaled() {
		return status.ExitStatus(), ""
	}
	number := int(status.Signal())
	if name := unix.SignalName(status.Signal()); name != "" {
		return 128 + number, strings.TrimPrefix(name, "SIG")
	}
	return 128 + number, strconv.Itoa(number)
}

func reap(pid int) (status unix.WaitStatus, err error) {
	err = ignoringEINTR(func() error {
		_, err := unix.Wait4(pid, &status, 0, nil)
		return err
	})
	return status, err
}

func ignoringEINTR(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
