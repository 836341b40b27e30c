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
	// Quiet leaves out the progress line.
	Quiet  bool
	Layout Layout
}

// Action does the work on one target, with streams of its own.
type Action func(ctx context.Context, call *cli.Call, target string) error

// outcome is what became of one target. The zero value means that it did not finish.
type outcome struct {
	target   string
	finished bool
	code     int
	output   unique.Handle[string] // if Grouped; equal ones are stored once
}

// Run calls action for each target. It prints each target's error as it comes, and
// returns a summary of the failures that carries the highest exit code. Every target
// reads all of the call's stdin. On a terminal, one line counts the targets meanwhile.
func Run(ctx context.Context, call *cli.Call, targets []string, opts Options, action Action) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	output := &sharedOutput{ctx: ctx, onFailure: stop}
	counts := &progress{total: len(targets)}
	if !opts.Quiet && showsProgress(call.Streams) {
		counts.show(sharedStream{sharedOutput: output, to: call.Stderr})
	}
	r := &runner{
		call:   call,
		layout: opts.Layout,
		action: action,
		stdin:  &replay{source: call.Stdin},
		stdout: sharedStream{sharedOutput: output, to: counts.above(call.Stdout)},
		stderr: sharedStream{sharedOutput: output, to: counts.above(call.Stderr)},
	}

	outcomes := make([]outcome, len(targets))
	var failed atomic.Bool
	var working errgroup.Group
	working.SetLimit(opts.Parallel)
	for i, target := range targets {
		working.Go(func() error {
			if ctx.Err() != nil || opts.FailFast && failed.Load() {
				return nil
			}
			counts.started()
			outcomes[i] = r.runOn(ctx, target)
			counts.ended(outcomes[i])
			if outcomes[i].code != 0 {
				failed.Store(true)
			}
			return nil
		})
	}
	_ = working.Wait() // failures are in outcomes
	counts.close()

	if opts.Layout == Grouped {
		printGroups(r.stdout, outcomes)
	}
	if ctx.Err() == nil {
		return summarize(outcomes, "not started")
	}
	// A user who interrupts because one target is silent still wants the others' failures.
	call.App.Report(r.stderr, summarize(outcomes, "not finished"))
	return context.Cause(ctx)
}

// runner holds what the targets of one [Run] share.
type runner struct {
	call           *cli.Call
	layout         Layout
	action         Action
	stdin          *replay
	stdout, stderr sharedStream
}

// runOn runs the action on one target, and prints its error.
func (r *runner) runOn(ctx context.Context, target string) outcome {
	stdout, stderr := prefixed(r.stdout, target), prefixed(r.stderr, target)
	streams := cli.Streams{Stdin: r.stdin.reader(), Stderr: stderr}
	var kept capture
	switch r.layout {
	case Prefixed:
		streams.Stdout = stdout
	case Grouped:
		streams.Stdout = &kept
	case Plain:
		streams.Stdout = r.stdout
	}

	err := r.call.Branch(streams, func(call *cli.Call) error {
		return r.action(ctx, call, target)
	})
	stdout.flush()
	stderr.flush()
	if err != nil && ctx.Err() != nil {
		return outcome{}
	}

	r.call.App.Report(stderr, err)
	return outcome{
		target:   target,
		finished: true,
		code:     cli.ExitCode(err),
		output:   unique.Make(strings.TrimSuffix(kept.String(), "\n")),
	}
}

// printGroups prints each distinct output under the names of its targets, in the order
// of the list. It leaves out the targets that failed without printing anything.
func printGroups(w io.Writer, outcomes []outcome) {
	var outputs []unique.Handle[string]
	members := map[unique.Handle[string]][]string{}
	for _, o := range outcomes {
		if !o.finished || o.code != 0 && o.output.Value() == "" {
			continue
		}
		if members[o.output] == nil {
			outputs = append(outputs, o.output)
		}
		members[o.output] = append(members[o.output], o.target)
	}

	for _, output := range outputs {
		heading := "== " + strings.Join(members[output], ",")
		fmt.Fprintln(w, strings.TrimSuffix(heading+"\n"+output.Value(), "\n"))
	}
}

// summarize returns an error that names the failed targets, or nil if there are none.
// It counts the targets that have no result, and describes them with unfinished.
func summarize(outcomes []outcome, unfinished string) error {
	var failures []string
	var highest, skipped int
	for _, o := range outcomes {
		highest = max(highest, o.code)
		if o.code != 0 {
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
		err = fmt.Errorf("%w; %d %s", err, skipped, unfinished)
	}
	return cli.Exit(highest, err)
}
