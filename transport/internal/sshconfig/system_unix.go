//go:build unix

package sshconfig

import "github.com/awf/awf/internal/text"

const (
	// systemDir holds the configuration that all users share.
	systemDir = "/etc/ssh"
	// defaultAgent is the agent to use if SSH_AUTH_SOCK names none.
	defaultAgent = ""
)

// localPath returns the file that ssh means by a path.
func localPath(path string) string { return path }

// loginName returns the name under which an account of this machine logs in elsewhere.
func loginName(account string) string { return account }

// proxyLine returns words as part of a ProxyCommand.
func proxyLine(words ...string) string { return text.Quote(words...) }
