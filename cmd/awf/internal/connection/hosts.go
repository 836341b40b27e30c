package connection

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/cmd/awf/internal/localfile"
	"github.com/awf/awf/internal/fdlimit"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/targets"
)

// loginsPerTarget is how many connections to one target the copy of a large file may open.
const loginsPerTarget = 4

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

	flags *pflag.FlagSet
	// failedTo is the file of --failed-to, or empty.
	failedTo string
	// endless says that the action may never end, so that a target which has to wait may never start.
	endless bool
}

// HostsFlags declares the flags of a command that works on many targets.
func HostsFlags(flags *pflag.FlagSet) *Hosts {
	h := &Hosts{flags: flags}
	flags.IntVar(&h.Parallel, "parallel", 64, "work on `N` targets at once")
	flags.BoolVar(&h.FailFast, "fail-fast", false, "start no more targets after a failure")
	flags.Func("failed-to", "write the targets that did not succeed to `FILE`, for a retry with @FILE", h.setFailedTo)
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

// ExpectWith checks that the positional words are a list of targets and then one word for each name
// in more. It parses the list as [Hosts.ParseKeepingPath] does.
func (h *Hosts) ExpectWith(call *cli.Call, more ...string) error {
	if err := call.Expect(append([]string{"TARGET"}, more...)...); err != nil {
		return err
	}
	return h.ParseKeepingPath(call.Args[0])
}

// ParseKeepingPath is like [Hosts.Parse], except that the commas and brackets in the path of a lone
// ssh:// target are part of that path.
func (h *Hosts) ParseKeepingPath(list string) error {
	address, isURL := strings.CutPrefix(list, "ssh://")
	host, _, hasPath := strings.Cut(address, "/")
	lone := isURL && hasPath && !strings.Contains(host, ",") && !strings.Contains(address, "ssh://")
	if !lone || CheckTarget(list) != nil {
		return h.Parse(list)
	}
	h.All = []targets.Host{{Name: list, Target: list}}
	h.Names = []string{list}
	return nil
}

// AllAtOnce makes every target start at once unless --parallel is given. It is for an action that may
// never end, such as following output.
func (h *Hosts) AllAtOnce() {
	h.endless = true
	if !h.flags.Changed("parallel") {
		h.Parallel = math.MaxInt
	}
}

// Expect checks that there is one positional word, and parses it as the list of targets.
func (h *Hosts) Expect(call *cli.Call) error {
	if err := call.Expect("TARGET"); err != nil {
		return err
	}
	return h.Parse(call.Args[0])
}

// Run does action on every target: directly for a single one, and in parallel for a list.
// However that ends, it then writes the file of --failed-to.
func (h *Hosts) Run(ctx context.Context, call *cli.Call, conn *Dialer, action fleet.Action) error {
	if h.failedTo == "" {
		return h.run(ctx, call, conn, action)
	}
	if err := localfile.Check(h.failedTo); err != nil {
		return cli.Usagef("--failed-to: %w", err)
	}
	succeeded := &successes{names: map[string]bool{}}
	status := h.run(ctx, call, conn, func(ctx context.Context, call *cli.Call, target string) error {
		err := action(ctx, call, target)
		if err == nil {
			succeeded.add(target)
		}
		return err
	})
	return h.saveFailed(ctx, call, succeeded, status)
}

func (h *Hosts) run(ctx context.Context, call *cli.Call, conn *Dialer, action fleet.Action) error {
	if !h.Listed {
		return action(ctx, call, h.Names[0])
	}
	// The shared logins to jump hosts must belong to this call. If the first target's call
	// owned them, they would be closed while other targets still used them.
	conn.Resolve(call)
	conn.UseNames(h.All)
	options := h.Options
	options.Parallel = h.fitParallel(call)
	if most := options.Parallel * loginsPerTarget; fdlimit.Fit(most) < most {
		conn.single = true
	}
	return fleet.Run(ctx, call, h.Names, options, action)
}

// fitParallel returns how many targets to work on at once. It warns if the limit on open files
// allows fewer than the user counts on.
func (h *Hosts) fitParallel(call *cli.Call) int {
	wanted := min(h.Parallel, len(h.Names))
	fitting := fdlimit.Fit(wanted)
	if fitting < wanted && (h.endless || h.flags.Changed("parallel")) {
		warning := fmt.Errorf("warning: the limit on open files allows %d targets at once, not %d", fitting, wanted)
		call.App.Report(call.Stderr, hint.With(warning, "raise the hard limit, which ulimit -Hn shows"))
	}
	return fitting
}
