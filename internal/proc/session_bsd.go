//go:build darwin || freebsd

package proc

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// tie does nothing, and leaves orphans to the guard: macOS has no signal for a parent's death.
func tie(*syscall.SysProcAttr) {}

// awaitExit returns once the child has exited, and leaves it unreaped.
func awaitExit(pid int) {
	queue, err := unix.Kqueue()
	if err != nil {
		return
	}
	defer unix.Close(queue)
	events := make([]unix.Kevent_t, 1)
	unix.SetKevent(&events[0], pid, unix.EVFILT_PROC, unix.EV_ADD|unix.EV_ONESHOT)
	events[0].Fflags = unix.NOTE_EXIT
	// A child that has already exited yields an error event, which serves as well.
	_ = ignoringEINTR(func() error {
		_, err := unix.Kevent(queue, events, events, nil)
		return err
	})
}

// members lists the live processes of a session.
func members(id int) ([]int, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Grace)
	defer cancel()
	table, err := exec.CommandContext(ctx, "/bin/ps", "-A", "-o", "pid=", "-o", "stat=").Output()
	if err != nil {
		return nil, err
	}
	var pids []int
	for line := range strings.Lines(string(table)) {
		var pid int
		var state string
		if _, err := fmt.Sscan(line, &pid, &state); err == nil && state[0] != 'Z' && inSession(pid, id) {
			pids = append(pids, pid)
		}
	}
	return pids, nil
}
