// Command session runs its argument as Win32-OpenSSH runs a command: cmd.exe gets it between
// quotes, with nothing escaped. Wine itself would put a backslash before each quote in it.
package main

import (
	"log"
	"os"
	"os/exec"
	"syscall"
)

func main() {
	shell := os.Getenv("ComSpec")
	cmd := exec.Command(shell)
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `"` + shell + `" /c "` + os.Args[1] + `"`}
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	_ = cmd.Wait() // The exit code says how it ended.
	os.Exit(cmd.ProcessState.ExitCode())
}
