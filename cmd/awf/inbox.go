package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/envs"
)

var inboxCommand = &cli.Command{
	Name:     "inbox",
	Summary:  "List the messages and questions that runs have for people",
	Usage:    []string{"[RUN] [FLAGS]"},
	Examples: []cli.Example{{Purpose: "Wait for a question", Line: "awf inbox deploy/ --open --wait 10m"}},
	Setup:    setupInbox,
}

func setupInbox(flags *pflag.FlagSet) cli.Action {
	var wait cli.Duration
	open := flags.Bool("open", false, "only the questions that await a reply")
	after := flags.String("after", "", "only those of RUN after the one whose id is `CURSOR`")
	flags.Var(&wait, "wait", "if there is none, wait up to `DURATION` for one")
	root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)

	return func(ctx context.Context, call *cli.Call) error {
		if *after != "" && len(call.Args) == 0 {
			return cli.Usagef("--after needs RUN: each run counts its own messages")
		}
		for deadline := time.Now().Add(time.Duration(wait)); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			records, err := findRuns(call, *root)
			if envs.KindOf(err) == envs.ErrNotFound {
				return cli.Exit(3, err)
			} else if err != nil {
				return err
			}
			finished := len(call.Args) > 0 && !records[0].Live()
			var letters []runview.Letter
			for _, record := range records {
				more, err := runview.Inbox(ctx, record, *after, *open)
				if letters = append(letters, more...); err != nil && len(call.Args) > 0 {
					return err
				}
			}
			if len(letters) > 0 || finished || !time.Now().Before(deadline) {
				return runview.PrintLetters(call, letters, *asJSON)
			}
		}
		return ctx.Err()
	}
}
