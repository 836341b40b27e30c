// Package copyview is what awf cp and awf sync add to envs.Copy and envs.Sync:
// scp's rules for names, and what the user sees.
package copyview

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// Job is one run of awf cp or awf sync.
type Job struct {
	*cli.Call
	Options     envs.CopyOptions
	JSON, Quiet bool
	// OnPass, unless nil, is called after each pass of a watch.
	OnPass func(Status)
	// Target is set if the job is the share of one target of a list.
	Target string
	// Fanout, unless nil, shares the work at the source with the jobs of other targets.
	Fanout *envs.Fanout
	// RefuseLinks keeps a source from being copied through a link that has its name in the destination.
	RefuseLinks bool

	watch    watchState
	warnings recentWarnings
	// hidesIdle keeps --json from reporting a pass that has done nothing.
	hidesIdle bool

	// syncer outlives a connection, so that a disk that a restart left unmounted is noticed.
	syncer      envs.Syncer
	interrupted interruptedWatch
	keyboard    *cli.Keyboard

	mu          sync.Mutex
	lent        bool   // a login's prompt has the terminal
	notices     string // those that wait for the prompt to end
	bar         *cli.Bar
	done, total int64
	failed      bool // a failure has been printed, so the exit code must be 1
}

// report is what --json prints for one source, or for one pass of a sync.
type report struct {
	Target      string   `json:"target,omitempty"`
	Source      string   `json:"source"`
	Destination string   `json:"destination"`
	Copied      int      `json:"copied"`
	Unchanged   int      `json:"unchanged"`
	Deleted     int      `json:"deleted"`
	Skipped     int      `json:"skipped"`
	Failed      int      `json:"failed"`
	Bytes       int64    `json:"bytes"`
	Changes     []change `json:"changes"`
	Error       string   `json:"error,omitempty"`
}

// change is an [envs.Change] as --json prints it.
type change struct {
	Path       string      `json:"path"`
	PathBase64 []byte      `json:"path_base64,omitempty"`
	Action     envs.Action `json:"action"`
	Size       int64       `json:"size"`
	Error      string      `json:"error,omitempty"`
}

// dryRunVerbs name the changes that a dry run lists.
var dryRunVerbs = map[envs.Action]string{envs.ActionCopied: "copy", envs.ActionDeleted: "delete"}

// copyFunc is the type of [envs.Copy] and [envs.Sync].
type copyFunc func(context.Context, envs.Location, envs.Location, envs.CopyOptions) (envs.CopyReport, error)

// run makes one copy, and prints its failures. It returns only an error that
// makes further copies pointless.
func (j *Job) run(ctx context.Context, copyOne copyFunc, from, to envs.Location) (envs.CopyReport, error) {
	changes := []change{}
	opts := j.Options
	opts.OnProgress = j.meter()
	opts.OnChange = func(c envs.Change) {
		if j.JSON {
			changes = append(changes, toChange(c))
		}
		if c.Err != nil {
			j.warn(c.Err)
		} else if opts.DryRun && !j.JSON {
			fmt.Fprintf(j.Stdout, "%-6s %s\n", dryRunVerbs[c.Action], text.Escape(c.Path))
		}
	}
	r, err := copyOne(ctx, from, to, opts)

	j.mu.Lock()
	defer j.mu.Unlock()
	j.failed = j.failed || err != nil
	idle := len(changes) == 0 && err == nil
	if j.JSON && (!idle || !j.hidesIdle) {
		out := report{
			Target:      j.Target,
			Source:      name(from),
			Destination: name(to),
			Copied:      r.Copied,
			Unchanged:   r.Unchanged,
			Deleted:     r.Deleted,
			Skipped:     r.Skipped,
			Failed:      r.Failed,
			Bytes:       r.Bytes,
			Changes:     changes,
			Error:       errorText(err),
		}
		if err := j.PrintJSON(out); err != nil {
			return r, err
		}
	}

	switch {
	case envs.KindOf(err) == envs.ErrConnectionLost:
		return r, foreground.Unreachable(hint.With(err, "every file is whole, old or new; run it again to go on"))
	case ctx.Err() != nil:
		return r, err
	case err != nil && r.Failed == 0:
		j.warn(err)
	}
	return r, nil
}

// HasReportedFailure reports whether the failure of a copy has been printed, as text or as JSON.
func (j *Job) HasReportedFailure() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.failed
}

func toChange(c envs.Change) change {
	out := change{Path: c.Path, Action: c.Action, Size: c.Size, Error: errorText(c.Err)}
	if !utf8.ValidString(c.Path) {
		out.PathBase64 = []byte(c.Path)
	}
	return out
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// machine returns a location's target, as errors name it.
func machine(l envs.Location) string { return strings.TrimPrefix(l.Env.Info().ID, "ssh:") }

// name returns a location as TARGET:PATH, with an absolute path.
func name(l envs.Location) string { return machine(l) + ":" + envs.Abs(l.Env, l.Path) }

// meter returns a callback that adds one copy's progress to the job's.
func (j *Job) meter() func(done, total int64) {
	var lastDone, lastTotal int64
	return func(done, total int64) {
		j.mu.Lock()
		defer j.mu.Unlock()

		j.done += done - lastDone
		j.total += total - lastTotal
		lastDone, lastTotal = done, total
		if !j.Quiet && !j.JSON && !j.lent {
			j.bar.Set(j.done, j.total)
		}
	}
}

// warn prints an error and its hint above the progress bar.
func (j *Job) warn(err error) {
	if j.warnings.repeats(err.Error()) {
		return
	}
	fmt.Fprintf(j.bar, "awf: %s\n", text.Escape(err.Error()))
	if advice := hint.Of(err); advice != "" {
		fmt.Fprintf(j.bar, "hint: %s\n", text.Escape(advice))
	}
}

// withBar runs fn under a new progress bar. If fn returns nil but printed failures, the
// error is a silent one with exit code 1.
func (j *Job) withBar(label string, fn func() error) error {
	j.mu.Lock()
	j.done, j.total = 0, 0
	j.failed = false
	j.bar = cli.NewBar(j.Stderr, label)
	j.mu.Unlock()
	defer j.bar.Close()

	if err := fn(); err != nil {
		return err
	}
	if j.failed {
		return cli.Exit(cli.ExitFailure, nil)
	}
	return nil
}
