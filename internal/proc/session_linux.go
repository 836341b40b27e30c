package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// tie has the kernel send the child a TERM when this process dies, which covers the
// moment before the guard knows of the session. The signal really comes when the
// starting thread ends, so this suits only awf's own programs, which end no threads.
func tie(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }

// awaitExit returns once the child has exited, and leaves it unreaped.
func awaitExit(pid int) {
	var info unix.Siginfo
	_ = ignoringEINTR(func() error {
		return unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil)
	})
}

// members lists the live processes of a session.
func members(id int) ([]int, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, os.ErrNotExist // not mounted
	}
	var pids []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && inSession(pid, id) && !isDead(name) {
			pids = append(pids, pid)
		}
	}
	return pids, nil
}

func isDead(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		return true
	}
	// The command's name, in parentheses, may hold anything; the state follows it.
	const state, threads = 0, 17
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	// A process whose first thread has exited looks like a zombie while others run.
	return len(fields) > threads && bytes.ContainsAny(fields[state], "ZX") && string(fields[threads]) == "1"
}
