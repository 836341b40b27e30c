// Package fleet runs a command's action on many targets at once, and keeps their
// outputs apart.
package fleet

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"unique"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/cmd/awf/internal/cli"
)

// Layout says how the targets share stdout. Stderr is always Prefixed.
type Layout int

const (
	// Prefixed prints whole lines, each after its target's name.
	Prefixed Layout = iota
	// Grouped prints each distinct output once, at the end, under its targets' names.
	Grouped
	// Plain passes each write on whole, for output that names its target itself.
	Plain
)

// Options adjusts Run.
type Options struct {
	// Parallel is how many targets are worked on at once.
	Parallel int
	// FailFast starts no more targets after a failure.
	FailFast bool
	Layout   Layout
}

// Action does the work on one target, with streams of its own.
type Action func(ctx context.Context, call *cli.Call, target string) error

// outcome is what became of one target.
type outcome struct {
	target   string
	finished bool
	code     int
	output   unique.Handle[string] // if Grouped; equal ones are stored once
}

// Run reports each target's error as it comes, and returns a summary of the failures
// that carries the highest exit code. Every target reads all of the call's stdin.
func Run(ctx context.Context, call *cli.Call, targets []string, opts Options, action Action) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	both := &screen{ctx: ctx, broken: stop}
	out, errOut := shared{both, call.Stdout}, shared{both, call.Stderr}
	input := &replay{source: call.Stdin}
	outcomes := make([]outcome, len(targets))
	var failed atomic.Bool
	var working errgroup.Group
	working.SetLimit(opts.Parallel)
	for i, target := range targets {
		o := &outcomes[i]
		o.target = target
		working.Go(func() error {
			if ctx.Err() != nil || opts.FailFast && failed.Load() {
				return nil
			}
			stdout, stderr := prefixed(out, target), prefixed(errOut, target)
			streams := cli.Streams{Stdin: input.reader(), Stdout: stdout, Stderr: stderr}
			var kept capture
			switch opts.Layout {
			case Grouped:
				streams.Stdout = &kept
			case Plain:
				streams.Stdout = out
			case Prefixed:
			}
			err := call.Branch(streams, func(call *cli.Call) error { return action(ctx, call, target) })
			stdout.flush()
			stderr.flush()
			if err != nil && ctx.Err() != nil {
				return nil
			}
			call.App.Report(stderr, err)
			o.finished, o.code, o.output = true, cli.ExitCode(err), unique.Make(strings.TrimSuffix(kept.String(), "\n"))
			if o.code != 0 {
				failed.Store(true)
			}
			return nil
		})
	}
	_ = working.Wait() // failures are in outcomes
	if opts.Layout == Grouped {
		printGroups(out, outcomes)
	}
	if ctx.Err() == nil {
		return summarize(outcomes, "not started")
	}
	// Giving up on one silent target should not cost what the others have said.
	call.App.Report(errOut, summarize(outcomes, "not finished"))
	return context.Cause(ctx)
}

// printGroups keeps the order of the list, and leaves out silent failures.
func printGroups(w io.Writer, outcomes []outcome) {
	var outputs []unique.Handle[string]
	members := map[unique.Handle[string]][]string{}
	for _, o := range outcomes {
		if o.finished && (o.code == 0 || o.output.Value() != "") {
			if members[o.output] == nil {
				outputs = append(outputs, o.output)
			}
			members[o.output] = append(members[o.output], o.target)
		}
	}
	for _, output := range outputs {
		fmt.Fprintln(w, strings.TrimSuffix("== "+strings.Join(members[output], ",")+"\n"+output.Value(), "\n"))
	}
}

func summarize(outcomes []outcome, others string) error {
	var failures []string
	var highest, skipped int
	for _, o := range outcomes {
		if highest = max(highest, o.code); o.code != 0 {
			failures = append(failures, fmt.Sprintf("%s (%d)", o.target, o.code))
		} else if !o.finished {
			skipped++
		}
	}
	if highest == 0 {
		return nil
	}
	err := fmt.Errorf("failed on %d of %d: %s", len(failures), len(outcomes), strings.Join(failures, ", "))
	if skipped > 0 {
		err = fmt.Errorf("%w; %d %s", err, skipped, others)
	}
	return cli.Exit(highest, err)
}
