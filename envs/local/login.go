package local

import (
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// loginState is what a command inherits from the login shell.
type loginState struct {
	variables []string
	functions shellFunctions
}

// loginCache holds the login shell's state once it is captured.
type loginCache struct {
	lock  *semaphore.Weighted
	state *loginState
	// warning says that the state is a substitute. It is nil once a command has taken it.
	warning atomic.Pointer[string]
}

// takeWarning returns the warning about the login shell for the first command that
// depends on that shell, and "" for any other.
func (c *loginCache) takeWarning(cmd envs.Command) string {
	if !cmd.Login {
		return ""
	}
	if warning := c.warning.Swap(nil); warning != nil {
		return *warning
	}
	return ""
}

// takeWarningLine is takeWarning in the form that precedes a command's stderr.
func (c *loginCache) takeWarningLine(cmd envs.Command) string {
	warning := c.takeWarning(cmd)
	if warning == "" {
		return ""
	}
	return "awf: warning: " + text.Escape(warning) + "\n"
}

// addWarning is takeWarning for a task, which may have another warning already.
func (c *loginCache) addWarning(other string, cmd envs.Command) string {
	return strings.TrimSpace(c.takeWarning(cmd) + " " + other)
}
