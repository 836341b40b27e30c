package program

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// startIgnoringInterrupts starts cmd in a process group of its own, where Ctrl-C does not
// reach it. That is meant for the remote command, not for the program that carries it there.
func startIgnoringInterrupts(cmd *exec.Cmd) error {
	if err := CheckLiteral(cmd); err != nil {
		return err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return cmd.Start()
}

// CheckLiteral returns an error if cmd's arguments would not arrive as they are. That is so
// for a batch file, since cmd.exe would run a part of them.
func CheckLiteral(cmd *exec.Cmd) error {
	extension := strings.ToLower(filepath.Ext(strings.TrimRight(cmd.Path, ". ")))
	isBatch := extension == ".bat" || extension == ".cmd"
	if isBatch && strings.ContainsAny(strings.Join(cmd.Args[1:], ""), "\"%!^&|<>\r\n") {
		return errors.New("cmd.exe would reinterpret the arguments of a batch file; name an .exe instead")
	}
	return nil
}

// hangUp ends a program that ignores EOF. Windows has no gentler signal.
const hangUp = syscall.SIGKILL
