// Package fleet runs a command's action on many targets at once, and keeps their
// outputs apart.
package fleet

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/internal/cli"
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
	target  string
	started bool
	code    int
	output  *string // if Grouped
}

// Run reports each target's error as it comes, and returns a summary of the failures
// that carries the highest exit code. Every target reads all of the call's stdin.
func Run(ctx context.Context, call *cli.Call, targets []string, opts Options, action Action) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	screen := newScreen(call.Stdout, call.Stderr, stop)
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
			stdout, stderr := prefixed(screen.stdout, target), prefixed(screen.stderr, target)
			streams := cli.Streams{Stdin: input.reader(), Stdout: stdout, Stderr: stderr}
			var kept capture
			switch opts.Layout {
			case Grouped:
				streams.Stdout = &kept
			case Plain:
				streams.Stdout = screen.stdout
			case Prefixed:
			}
			err := call.Branch(streams, func(call *cli.Call) error { return action(ctx, call, target) })
			if ctx.Err() != nil {
				return nil // a write may be under way still, and blocked for good
			}
			stdout.flush()
			stderr.flush()
			var report bytes.Buffer
			call.App.Report(&report, err)
			_, _ = screen.stderr.Write(report.Bytes()) // the screen stops everything if it fails
			if o.started, o.code, o.output = true, cli.ExitCode(err), screen.intern(kept.String()); o.code != 0 {
				failed.Store(true)
			}
			return nil
		})
	}
	_ = working.Wait() // failures are in outcomes
	if opts.Layout == Grouped && ctx.Err() == nil {
		printGroups(screen.stdout, outcomes)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return summarize(outcomes)
}

// printGroups keeps the order of the list.
func printGroups(w io.Writer, outcomes []outcome) {
	members := map[*string][]string{}
	for _, o := range outcomes {
		members[o.output] = append(members[o.output], o.target)
	}
	for _, o := range outcomes {
		if names := members[o.output]; o.started && *o.output != "" && names[0] == o.target {
			fmt.Fprintf(w, "== %s\n%s\n", strings.Join(names, ","), strings.TrimSuffix(*o.output, "\n"))
		}
	}
}

func summarize(outcomes []outcome) error {
	var failures []string
	var highest, skipped int
	for _, o := range outcomes {
		if highest = max(highest, o.code); o.code != 0 {
			failures = append(failures, fmt.Sprintf("%s (%d)", o.target, o.code))
		} else if !o.started {
			skipped++
		}
	}
	if highest == 0 {
		return nil
	}
	err := fmt.Errorf("failed on %d of %d: %s", len(failures), len(outcomes), strings.Join(failures, ", "))
	if skipped > 0 {
		err = fmt.Errorf("%w; %d not started", err, skipped)
	}
	return cli.Exit(highest, err)
}
