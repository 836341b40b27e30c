package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/internal/targets"
)

const targetLists = `
TARGETS is one target, a list such as web[01-20],db1, or @FILE with one a line.`

// hosts holds the flags of every command that takes TARGETS, and the targets.
type hosts struct {
	fleet.Options
	names []string
	// listed says that a list was typed. The output has a list's form even if the
	// list holds one target, so that a script need not know.
	listed bool
}

func hostsFlags(flags *pflag.FlagSet) *hosts {
	h := new(hosts)
	flags.IntVar(&h.Parallel, "parallel", 64, "work on `N` targets at once")
	flags.BoolVar(&h.FailFast, "fail-fast", false, "start no more targets after a failure")
	return h
}

func (h *hosts) parse(list string) (err error) {
	if h.Parallel < 1 {
		return cli.Usagef("--parallel must be at least 1")
	}
	if h.names, err = expandTargets(list); err == nil {
		h.listed = h.names[0] != list
	}
	return err
}

// expect parses the only positional word.
func (h *hosts) expect(call *cli.Call) error {
	if err := call.Expect("TARGET"); err != nil {
		return err
	}
	return h.parse(call.Args[0])
}

func (h *hosts) run(ctx context.Context, call *cli.Call, conn *connection, action fleet.Action) error {
	if !h.listed {
		return action(ctx, call, h.names[0])
	}
	conn.resolve(call) // gives the jump hosts' shared logins to this call, which outlives the others
	return fleet.Run(ctx, call, h.names, h.Options, action)
}

// withJSONFailure returns err, having given a target that failed its object too.
func withJSONFailure(call *cli.Call, target string, err error, asJSON bool) error {
	if asJSON && !cli.Silent(err) {
		_ = call.PrintJSON(map[string]string{"target": target, "error": err.Error()}) // err says more
	}
	return err
}

// expandTargets makes a malformed list a usage error, before anything runs.
func expandTargets(list string) ([]string, error) {
	names, err := targets.Expand(list)
	if err != nil {
		return nil, cli.Usage(err)
	}
	for _, name := range names {
		if err := checkTarget(name); err != nil {
			return nil, err
		}
	}
	return names, nil
}
