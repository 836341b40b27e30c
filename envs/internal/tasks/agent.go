//go:build unix

package tasks

import (
	"crypto/rand"
	"os"
	"slices"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/unixsock"
)

// A forwarded SSH agent's socket goes with its connection. So a task on a terminal is given a
// symbolic link in its own directory, which later connections point at their sockets.
const agentVariable = "SSH_AUTH_SOCK"

// forwardedAgent returns the agent's socket if the machine is reached through SSH.
func forwardedAgent(info envs.Info) string {
	if info.Getenv("SSH_CONNECTION") == "" {
		return ""
	}
	return info.Getenv(agentVariable)
}

// withAgentLink returns a new task's variables, with its link in place of agent if they name that.
func (d taskDir) withAgentLink(env []string, agent string) []string {
	link := d.path(agentFile)
	i := slices.Index(env, agentVariable+"="+agent)
	if agent == "" || i < 0 || len(link) > unixsock.MaxPath {
		return env
	}
	if err := os.Symlink(agent, link); err != nil {
		return env
	}
	env = slices.Clone(env)
	env[i] = agentVariable + "=" + link
	return env
}

// hasLostAgent reports whether the task's link leads nowhere, or is missing.
func (d taskDir) hasLostAgent() bool {
	_, err := os.Stat(d.path(agentFile))
	return err != nil
}

// pointAgent points the task's link, if it has one, at agent. If that fails, the task is
// merely left without an agent.
func (d taskDir) pointAgent(agent string) {
	link := d.path(agentFile)
	if _, err := os.Lstat(link); err != nil {
		return
	}
	offered, err := os.Stat(agent)
	if err != nil {
		return
	}
	// From within the task, agent leads through the link, which must not become a loop.
	if current, err := os.Stat(link); err == nil && os.SameFile(current, offered) {
		return
	}
	draft := link + "." + rand.Text()
	defer os.Remove(draft)
	if err := os.Symlink(agent, draft); err == nil {
		_ = os.Rename(draft, link)
	}
}
