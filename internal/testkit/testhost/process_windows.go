package testhost

import (
	"os"
	"syscall"
)

func newSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// kill ends a process, or the leader of the group -pid, unless it has ended already.
func kill(pid int) {
	process, err := os.FindProcess(max(pid, -pid))
	if err != nil {
		return
	}
	_ = process.Kill()
	_ = process.Release()
}

// terminate ends a process, which Windows has no gentle way to do.
func terminate(pid int) { kill(pid) }
