package sshconfig

import (
	"cmp"
	"os"
	"strings"

	"golang.org/x/sys/windows"
)

const (
	// programData is how ssh.exe writes the directory of that name.
	programData = "__PROGRAMDATA__"
	// systemDir holds the configuration that all users share.
	systemDir = programData + `\ssh`
	// defaultAgent is the agent to use if SSH_AUTH_SOCK names none.
	defaultAgent = `\\.\pipe\openssh-ssh-agent`
)

// localPath returns the file that ssh means by a path. The ssh.exe of Windows and that of Git
// each have spellings of their own.
func localPath(path string) string {
	if rest, ok := strings.CutPrefix(path, programData); ok {
		return cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`) + rest
	}
	if path == "/dev/null" || strings.EqualFold(path, os.DevNull) {
		return os.DevNull
	}
	if len(path) > 2 && path[0] == '/' && path[1] != '/' && path[2] == '/' { // Git's /c/Users
		return strings.ToUpper(path[1:2]) + ":" + path[2:]
	}
	return path
}

// loginName returns the name under which an account of this machine, DOMAIN\User, logs in elsewhere.
func loginName(account string) string {
	return strings.ToLower(account[strings.LastIndexByte(account, '\\')+1:])
}

// proxyLine returns words as part of a ProxyCommand.
func proxyLine(words ...string) string {
	// The first word of a command line is quoted by other rules than its arguments.
	return strings.TrimPrefix(windows.ComposeCommandLine(append([]string{"ssh"}, words...)), "ssh ")
}
