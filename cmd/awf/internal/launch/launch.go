// Package launch runs a workflow file for awf run. It connects the engine to the
// terminal, to the run's socket and to the connection flags. It also waits for an attempt, and stops one.
package launch

import (
	"context"
	"os"
	"path/filepath"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/detach"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/engine/script"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/runner"
)

// A Launcher holds the flags of awf run.
type Launcher struct {
	Options engine.Options
	Dialer  *connection.Dialer
	// JSON prints a summary of the run in place of its value, and never prompts.
	JSON bool
	// Detach makes the attempt in a task of this machine, and prints only the run's name.
	Detach bool

	// agents maps an agent's key to the command that runs in its place.
	agents map[string][]string
	// notify is the command of --notify. If notifyGiven is set, it replaces a continued run's.
	notify      string
	notifyGiven bool
	// savedTarget is the target of the run that is continued.
	savedTarget string
	// starter is nil unless this process is the task of a detached attempt.
	starter *detach.Starter
}

// Run runs the workflow in file to its end, and prints the result. The error carries the
// exit code.
func (l *Launcher) Run(ctx context.Context, call *cli.Call, file string) error {
	if !l.Detach || !detach.IsTask() {
		return l.run(ctx, call, file)
	}
	return detach.Serve(ctx, call, func(starter *detach.Starter) error {
		l.starter = starter
		return l.run(ctx, call, file)
	})
}

func (l *Launcher) run(ctx context.Context, call *cli.Call, file string) error {
	if l.Detach {
		if err := CheckRereadable(file); err != nil {
			return cli.Exit(cli.ExitUsage, err)
		}
	}
	workflow, err := script.Load(file)
	if err != nil {
		return cli.Exit(cli.ExitUsage, err)
	}

	l.Options.Name = WorkflowName(file)
	if l.Options.Continue || l.Options.FromStage != "" {
		err = l.restoreSettings()
	} else {
		err = l.saveSettings(file)
	}
	if err != nil {
		return cli.Exit(cli.ExitUsage, err)
	}
	l.Options.Agents = l.agents
	if l.Detach && l.starter == nil {
		return l.startDetached(ctx, call, file)
	}

	notify := &notifier{command: l.notify, root: l.Options.Root}
	result := l.execute(ctx, call, file, workflow, notify.questions(ctx))
	notify.ended(ctx, result, call.Stderr)
	return report(call, result, file, l.Options.Root, l.JSON)
}

// execute runs the workflow, with its progress on stderr.
func (l *Launcher) execute(
	ctx context.Context, call *cli.Call, file string, workflow engine.Workflow, notify engine.Holder,
) engine.Result {
	view := runview.NewProgress(call.Stderr)
	defer view.Close()
	keyboard := cli.ShareKeyboard(view.Lend)
	defer keyboard.Close()

	// People answer questions through the run's socket, and on the terminal if there is one.
	socket := runner.Holder(view, ".", filepath.Dir(file))
	questions := view.Hints(l.Options.Root)
	if !l.JSON && foreground.IsTerminal(call.Stdin) && cli.IsTerminal(call.Stderr) {
		questions = view.Prompt(call.Stdin.(*os.File), keyboard, l.Options.Root)
	}
	l.Options.Holders = []engine.Holder{view.Recall, socket, questions, notify}
	l.Options.OnEvent = view.Event
	if l.starter != nil {
		l.runAsTask(call, view)
	}

	shared := l.Dialer.Resolve(call)
	shared.Transport.Notices = view
	connect := func(ctx context.Context, target string, options awf.Options) (envs.ExecutionEnv, error) {
		// The status line would overwrite a prompt for a password.
		unpause := view.Pause()
		defer unpause()
		return l.Dialer.OpenWith(ctx, target, options)
	}
	l.Options.Open = runner.Opener{Options: shared, Connect: connect}.Open
	return engine.Execute(ctx, workflow, l.Options)
}
