package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/runhost"
	"github.com/awf/awf/cmd/awf/internal/runview"
)

var inboxCommand = &cli.Command{
	Name:     "inbox",
	Summary:  "List the messages and questions that runs have for people",
	Usage:    []string{"[RUN] [FLAGS]"},
	Examples: []cli.Example{{Purpose: "Wait for a question", Line: "awf inbox deploy/ --open --wait 10m"}},
	Setup:    setupInbox,
}

func setupInbox(flags *pflag.FlagSet) cli.Action {
	var inbox runview.Inbox
	flags.BoolVar(&inbox.OnlyOpen, "open", false, "only the questions that await a reply")
	flags.StringVar(&inbox.After, "after", "", "only those of RUN after the one whose id is `CURSOR`")
	flags.Var((*cli.Duration)(&inbox.Wait), "wait", "if there is none, wait up to `DURATION` for one")
	root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)

	return func(ctx context.Context, call *cli.Call) error {
		if inbox.After != "" && len(call.Args) == 0 {
			return cli.Usagef("--after needs RUN: each run counts its own messages")
		}
		if len(call.Args) > 0 {
			if err := call.Expect("RUN"); err != nil {
				return err
			}
			inbox.Run = &call.Args[0]
		} else {
			inbox.Elsewhere = runhost.NewSurvey(call, *root).Messages
		}
		inbox.Root = *root
		inbox.JSON = *asJSON
		return inbox.Print(ctx, call)
	}
}
