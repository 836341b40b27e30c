package connection

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/fleet"
)

// Hosts holds the flags of every command that takes TARGETS, and the targets.
type Hosts struct {
	fleet.Options
	Names []string
	// Listed says that a list was typed. The output has a list's form even if the
	// list holds one target, so that a script need not know.
	Listed bool
}

func HostsFlags(flags *pflag.FlagSet) *Hosts {
	h := new(Hosts)
	flags.IntVar(&h.Parallel, "parallel", 64, "work on `N` targets at once")
	flags.BoolVar(&h.FailFast, "fail-fast", false, "start no more targets after a failure")
	return h
}

func (h *Hosts) Parse(list string) (err error) {
	if h.Parallel < 1 {
		return cli.Usagef("--parallel must be at least 1")
	}
	if h.Names, err = ExpandTargets(list); err == nil {
		h.Listed = h.Names[0] != list
	}
	return err
}

// Expect parses the only positional word.
func (h *Hosts) Expect(call *cli.Call) error {
	if err := call.Expect("TARGET"); err != nil {
		return err
	}
	return h.Parse(call.Args[0])
}

func (h *Hosts) Run(ctx context.Context, call *cli.Call, conn *Dialer, action fleet.Action) error {
	if !h.Listed {
		return action(ctx, call, h.Names[0])
	}
	conn.Resolve(call) // gives the jump hosts' shared logins to this call, which outlives the others
	return fleet.Run(ctx, call, h.Names, h.Options, action)
}

// WithJSONFailure returns err, having given a target that failed its object too.
func WithJSONFailure(call *cli.Call, target string, err error, asJSON bool) error {
	if asJSON && !cli.Silent(err) {
		_ = call.PrintJSON(map[string]string{"target": target, "error": err.Error()}) // err says more
	}
	return err
}
