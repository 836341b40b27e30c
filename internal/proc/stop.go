//go:build unix

package proc

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Grace is the time between TERM and KILL.
const Grace = 2 * time.Second

// Stop sends TERM to every process of a session, and KILL to those left after
// [Grace]. It returns when none is left.
func Stop(id int) {
	// A stopped process acts on TERM only once it is continued.
	signalAll(id, unix.SIGTERM, unix.SIGCONT)
	if !repeatUntilEmpty(id, 0) {
		Kill(id)
	}
}

// Stop is [Stop] for l's session, after a HUP if it has a terminal. It reports
// whether l has exited, which it may not have if it now runs as another user or is
// stuck in the kernel.
func (l *Leader) Stop() (exited bool) {
	if l.terminal != nil {
		signalAll(l.pid, unix.SIGHUP) // An interactive shell ignores TERM.
	}
	Stop(l.pid)
	select {
	case <-l.exited:
		return true
	case <-time.After(Grace):
		return false
	}
}

// Kill is Stop without the warning. It gives up after [Grace] on processes that
// are stuck in the kernel.
func Kill(id int) { repeatUntilEmpty(id, unix.SIGKILL) }

// repeatUntilEmpty signals again and again, because members may fork meanwhile.
func repeatUntilEmpty(id int, sig unix.Signal) bool {
	deadline := time.Now().Add(Grace)
	for pause := time.Millisecond; signalAll(id, sig) > 0; pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// signalAll returns how many live members of the session it could signal.
func signalAll(id int, signals ...unix.Signal) (reached int) {
	pids, err := members(id)
	if err != nil {
		// Without a list of processes, as in a bare chroot, the group is all there is.
		if id != os.Getpid() {
			pids = []int{-id}
		}
	}
	for _, pid := range pids {
		if pid == os.Getpid() {
			continue // a member may clear its own session of all others
		}
		var err error
		for _, sig := range signals {
			err = unix.Kill(pid, sig)
		}
		if err == nil {
			reached++
		}
	}
	return reached
}

func inSession(pid, id int) bool {
	sid, err := unix.Getsid(pid)
	return err == nil && sid == id
}
