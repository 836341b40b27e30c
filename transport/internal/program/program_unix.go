//go:build unix

package program

import "os/exec"

// startShielded starts cmd with INT and QUIT ignored. The terminal sends Ctrl-C to
// our whole process group, and it is meant for the remote command, not for the
// program that carries it there. Go can ignore a signal only in itself, so sh does.
func startShielded(cmd *exec.Cmd) error {
	if cmd.Err == nil {
		cmd.Args = append([]string{"sh", "-c", `trap "" INT QUIT; exec "$@"`, "awf", cmd.Path}, cmd.Args[1:]...)
		cmd.Path = "/bin/sh"
	}
	return cmd.Start()
}
