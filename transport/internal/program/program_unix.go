//go:build unix

package program

import (
	"os/exec"
	"syscall"
)

// startIgnoringInterrupts starts cmd with SIGINT and SIGQUIT ignored. The terminal
// sends Ctrl-C to our whole process group, but it is meant for the remote command,
// not for the program that carries it there. Go cannot ignore a signal in a child
// alone, so the command is started through sh.
func startIgnoringInterrupts(cmd *exec.Cmd) error {
	if cmd.Err == nil {
		cmd.Args = append([]string{"sh", "-c", `trap "" INT QUIT; exec "$@"`, "awf", cmd.Path}, cmd.Args[1:]...)
		cmd.Path = "/bin/sh"
	}
	return cmd.Start()
}

// CheckLiteral returns an error if cmd's arguments would not arrive as they are. Here they always do.
func CheckLiteral(*exec.Cmd) error { return nil }

// hangUp ends a program that ignores EOF.
const hangUp = syscall.SIGHUP
