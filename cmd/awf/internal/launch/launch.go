// Package launch runs a workflow file for awf run. It connects the engine to the
// terminal, to the run's socket and to the connection flags.
package launch

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/detach"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/runsock"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/engine/script"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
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
	workflow, err := script.Load(file)
	if err != nil {
		return cli.Exit(cli.ExitUsage, err)
	}

	l.Options.Name = WorkflowName(file)
	if l.Options.Continue || l.Options.FromStage != "" {
		err = l.restoreSettings()
	} else {
		err = l.saveSettings()
	}
	if err != nil {
		return cli.Exit(cli.ExitUsage, err)
	}
	l.Options.Agents = l.agents
	if l.Detach && l.starter == nil {
		return l.startDetached(ctx, call, file)
	}

	result := l.execute(ctx, call, file, workflow)
	return l.report(call, file, result)
}

// execute runs the workflow, with its progress on stderr.
func (l *Launcher) execute(
	ctx context.Context, call *cli.Call, file string, workflow engine.Workflow,
) engine.Result {
	view := runview.NewProgress(call.Stderr)
	defer view.Close()
	keyboard := cli.ShareKeyboard(view.Lend)
	defer keyboard.Close()

	// People answer questions through the run's socket, and on the terminal if there is one.
	socket := runsock.Holder(view, ".", filepath.Dir(file))
	questions := view.Hints(l.Options.Root)
	if !l.JSON && foreground.IsTerminal(call.Stdin) && cli.IsTerminal(call.Stderr) {
		questions = view.Prompt(call.Stdin.(*os.File), keyboard, l.Options.Root)
	}
	l.Options.Holders = []engine.Holder{socket, questions}
	if l.starter != nil {
		l.Options.Holders = append(l.Options.Holders, l.announce(call))
	}
	l.Options.OnEvent = view.Event

	shared := l.Dialer.Resolve(call)
	shared.Transport.Notices = view
	l.Options.Open = func(ctx context.Context, to engine.Destination) (envs.ExecutionEnv, error) {
		if to.Target == "local" && (to.Sudo || to.Via != "") {
			err := errors.New("local takes neither sudo nor via")
			return nil, hint.With(err, `to be root here, use wf.open("root", via="sudo -n -H")`)
		}
		options := shared
		options.Transport.Sudo = shared.Transport.Sudo || to.Sudo
		options.Transport.Via = cmp.Or(to.Via, shared.Transport.Via)

		// The status line would overwrite a prompt for a password.
		unpause := view.Pause()
		defer unpause()
		env, err := l.Dialer.OpenWith(ctx, to.Target, options)
		if err != nil {
			return nil, err
		}
		resume.MonitorOf(env).Mute() // The engine logs outages, and the view shows its log.
		return env, nil
	}
	return engine.Execute(ctx, workflow, l.Options)
}

// exitCodes gives the exit code for each way in which a run can end.
var exitCodes = map[engine.Ending]int{
	engine.Completed: cli.ExitSuccess,
	engine.Failed:    cli.ExitFailure,
	engine.TimedOut:  cli.ExitFailure,
	engine.Cancelled: cli.ExitFailure, // After a signal, cli replaces this with the signal's code.
	engine.Refused:   cli.ExitUsage,
	engine.Stopped:   cli.ExitRunStopped,
}

// report prints the result of a run and, unless it completed, how to continue it.
func (l *Launcher) report(call *cli.Call, file string, result engine.Result) error {
	code := exitCodes[result.Ending]
	if result.Ending == engine.Refused {
		return cli.Exit(code, result.Err)
	}

	var printErr error
	switch {
	case l.JSON:
		printErr = call.PrintJSON(runview.Summarize(result.Record))
	case result.Ending == engine.Completed:
		printErr = call.PrintJSON(result.Value)
	}

	if result.Ending != engine.Completed {
		words := []string{"awf", "run", file, "--id", result.Record.ID, "--continue"}
		if l.Options.Root != engine.DefaultRoot {
			words = append(words, "--run-root", l.Options.Root)
		}
		call.Epilogue = "go on with: " + text.Quote(words...)
	}

	code = max(code, cli.ExitCode(printErr))
	if result.Err != nil {
		return cli.Exit(code, result.Err)
	}
	return cli.Exit(code, printErr)
}
