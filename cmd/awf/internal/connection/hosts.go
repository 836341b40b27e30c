package connection

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/internal/targets"
)

// Hosts holds the flags of every command that takes TARGETS, and the targets.
type Hosts struct {
	fleet.Options
	// All holds the hosts, and Names their names. An action is given a name, which the
	// [Dialer] turns into the target.
	All   []targets.Host
	Names []string
	// Listed says that a list was typed. The output has a list's form even if the
	// list holds one target, so that a script need not know.
	Listed bool
}

// HostsFlags declares the flags of a command that works on many targets.
func HostsFlags(flags *pflag.FlagSet) *Hosts {
	h := new(Hosts)
	flags.IntVar(&h.Parallel, "parallel", 64, "work on `N` targets at once")
	flags.BoolVar(&h.FailFast, "fail-fast", false, "start no more targets after a failure")
	return h
}

// Parse sets All, Names and Listed from a target or a list of targets.
func (h *Hosts) Parse(list string) error {
	if h.Parallel < 1 {
		return cli.Usagef("--parallel must be at least 1")
	}
	all, err := ExpandHosts(list)
	if err != nil {
		return err
	}
	h.All = all
	h.Names = make([]string, len(all))
	for i, host := range all {
		h.Names[i] = host.Name
	}
	h.Listed = h.Names[0] != list
	return nil
}

// HasLocal reports whether one of the hosts is this machine.
func (h *Hosts) HasLocal() bool {
	return slices.ContainsFunc(h.All, func(host targets.Host) bool { return host.Target == "local" })
}

// Expect checks that there is one positional word, and parses it as the list of targets.
func (h *Hosts) Expect(call *cli.Call) error {
	if err := call.Expect("TARGET"); err != nil {
		return err
	}
	return h.Parse(call.Args[0])
}

// Run does action on every target: directly for a single one, and in parallel for a list.
func (h *Hosts) Run(ctx context.Context, call *cli.Call, conn *Dialer, action fleet.Action) error {
	if !h.Listed {
		return action(ctx, call, h.Names[0])
	}
	// The shared logins to jump hosts must belong to this call. If the first target's call
	// owned them, they would be closed while other targets still used them.
	conn.Resolve(call)
	conn.UseNames(h.All)
	return fleet.Run(ctx, call, h.Names, h.Options, action)
}

// WithJSONFailure returns err. If asJSON is set it first prints err as the target's JSON
// object, so that a script gets one object for every target.
func WithJSONFailure(call *cli.Call, target string, err error, asJSON bool) error {
	if asJSON && !cli.Silent(err) {
		// A failure to print matters less than err, which is returned.
		_ = call.PrintJSON(map[string]string{"target": target, "error": err.Error()})
	}
	return err
}
