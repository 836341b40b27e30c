//go:build unix

package testhost

import "syscall"

func newSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// kill ends a process, or the group -pid, unless it has ended already.
func kill(pid int) { _ = syscall.Kill(pid, syscall.SIGKILL) }

// terminate asks a process to end, even one that is stopped.
func terminate(pid int) {
	_ = syscall.Kill(pid, syscall.SIGTERM)
	_ = syscall.Kill(pid, syscall.SIGCONT)
}
