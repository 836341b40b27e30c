package program

import (
	"os/exec"
	"syscall"
)

// startIgnoringInterrupts starts cmd in a process group of its own, where Ctrl-C does not
// reach it. That is meant for the remote command, not for the program that carries it there.
func startIgnoringInterrupts(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return cmd.Start()
}

// hangUp ends a program that ignores EOF. Windows has no gentler signal.
const hangUp = syscall.SIGKILL
