package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/engine"
)

func runRootFlag(flags *pflag.FlagSet) *string {
	return flags.String("run-root", engine.DefaultRoot, "keep runs in `DIR`")
}

// findRuns returns the run that the one positional word names, or without one all runs.
func findRuns(call *cli.Call, root string) ([]*engine.Record, error) {
	if len(call.Args) == 0 {
		return engine.Records(root)
	} else if err := call.Expect("RUN"); err != nil {
		return nil, err
	}
	record, err := engine.FindRecord(root, call.Args[0])
	return []*engine.Record{record}, err
}

var runsCommand = &cli.Command{
	Name:     "runs",
	Summary:  "List runs, or describe one",
	Usage:    []string{"[RUN] [FLAGS]"},
	Details:  "\nRUN is an id, or WORKFLOW/ID; WORKFLOW/ is that workflow's newest.",
	Examples: []cli.Example{{Purpose: "See how the last deploy stands", Line: "awf runs deploy/"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)
		return func(_ context.Context, call *cli.Call) error {
			records, err := findRuns(call, *root)
			var runs []runview.Summary
			for i := 0; i < len(records) && err == nil; i++ {
				if runs = append(runs, runview.Summarize(records[i])); *asJSON {
					err = call.PrintJSON(runs[i])
				}
			}
			if err != nil || *asJSON {
				return err
			} else if len(call.Args) == 0 {
				return runview.PrintTable(call.Stdout, runs)
			}
			runs[0].Print(call.Stdout)
			return nil
		}
	},
}

var logsCommand = &cli.Command{
	Name:     "logs",
	Summary:  "Print a run's events",
	Usage:    []string{"RUN [FLAGS]"},
	Examples: []cli.Example{{Purpose: "Follow one agent", Line: "awf logs review/ -f --agent reviewer"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		follow := flags.BoolP("follow", "f", false, "go on until the run ends")
		agent := flags.String("agent", "", "only those of the agent `KEY`")
		stage := flags.String("stage", "", "only those of `STAGE`")
		root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)
		return func(ctx context.Context, call *cli.Call) error {
			if err := call.Expect("RUN"); err != nil {
				return err
			}
			record, err := engine.FindRecord(*root, call.Args[0])
			if err != nil {
				return err
			}
			return record.Events(ctx, *follow, func(e engine.Event) error {
				if *agent != "" && e.Agent != *agent || *stage != "" && e.Stage != *stage {
					return nil
				} else if *asJSON {
					return call.PrintJSON(e)
				}
				line, _ := runview.Describe(e)
				_, err := fmt.Fprintln(call.Stdout, e.Time.Local().Format(time.DateTime), line)
				return err
			})
		}
	},
}
