package connection

import (
	"context"
	"path"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
)

// RunShell runs the user's login shell on env in the foreground, with the directory and
// the variables of command. The error carries the exit code.
func RunShell(ctx context.Context, call *cli.Call, env envs.ExecutionEnv, target string, command envs.Command) error {
	info := env.Info()
	command.Argv = []string{info.Shell, "-l"} // tcsh accepts -l only as its sole argument.
	if info.OS == "windows" && path.Base(info.Shell) != "bash.exe" {
		command.Argv = []string{info.Shell} // PowerShell and cmd have no separate mode for a login.
	}
	return runForeground(ctx, call, env, target, command, foreground.Options{
		Stdin:    call.Stdin,
		Stdout:   call.Stdout,
		Stderr:   call.Stderr,
		Terminal: foreground.IsTerminal(call.Stdin),
	})
}
