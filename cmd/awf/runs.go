package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/runhost"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/engine"
)

func runRootFlag(flags *pflag.FlagSet) *string {
	return flags.String("run-root", engine.DefaultRoot, "keep runs in `DIR`")
}

var runsCommand = &cli.Command{
	Name:    "runs",
	Summary: "List runs, or describe one",
	Usage:   []string{"[RUN] [FLAGS]"},
	Details: `
RUN is an id, or WORKFLOW/ID; WORKFLOW/ is that workflow's newest. One run is
shown with a tree of its stages and items, and a table of its agents.`,
	Examples: []cli.Example{{Purpose: "See how the last deploy stands", Line: "awf runs deploy/"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)
		return func(ctx context.Context, call *cli.Call) error {
			if len(call.Args) == 0 {
				return runview.List(call, *root, runhost.NewSurvey(call, *root).Runs(ctx), *asJSON)
			}
			if err := call.Expect("RUN"); err != nil {
				return err
			}
			return runview.Show(call, *root, call.Args[0], *asJSON)
		}
	},
}

var logsCommand = &cli.Command{
	Name:    "logs",
	Summary: "Print a run's events",
	Usage:   []string{"RUN [FLAGS]"},
	Examples: []cli.Example{
		{Purpose: "Follow what one agent says and does", Line: "awf logs review/ -f --agent reviewer"},
		{Purpose: "See what happened in one item", Line: "awf logs deploy/ --stage rollout/web1"},
	},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		var log runview.Log
		flags.BoolVarP(&log.Follow, "follow", "f", false, "go on until the run ends")
		flags.StringVar(&log.Agent, "agent", "", "print the transcript of the agent `KEY`")
		flags.StringVar(&log.Stage, "stage", "", "only the events within the stage or item at `PATH`")
		root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)
		return func(ctx context.Context, call *cli.Call) error {
			if err := call.Expect("RUN"); err != nil {
				return err
			}
			record, err := engine.FindRecord(*root, call.Args[0])
			if err != nil {
				return err
			}
			log.JSON = *asJSON
			return log.Print(ctx, call, record)
		}
	},
}
