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

// Job is one use of a command.
type Job struct {
	*cli.Call
	Options     envs.CopyOptions
	JSON, Quiet bool

	mu          sync.Mutex
	bar         *cli.Bar
	done, total int64
	failed      bool
}

type report struct {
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

type change struct {
	Path       string      `json:"path"`
	PathBase64 []byte      `json:"path_base64,omitempty"`
	Action     envs.Action `json:"action"`
	Size       int64       `json:"size"`
	Error      string      `json:"error,omitempty"`
}

type copyFunc func(context.Context, envs.Location, envs.Location, envs.CopyOptions) (envs.CopyReport, error)

// run makes one copy, and prints its failures. It returns only an error that
// makes further copies pointless.
func (j *Job) run(ctx context.Context, copy copyFunc, from, to envs.Location) (envs.CopyReport, error) {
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
			fmt.Fprintf(j.Stdout, "%-6s %s\n", map[envs.Action]string{envs.ActionCopied: "copy", envs.ActionDeleted: "delete"}[c.Action], text.Escape(c.Path))
		}
	}
	r, err := copy(ctx, from, to, opts)

	j.mu.Lock()
	defer j.mu.Unlock()
	j.failed = j.failed || err != nil
	if j.JSON {
		out := report{name(from), name(to), r.Copied, r.Unchanged, r.Deleted, r.Skipped, r.Failed, r.Bytes, changes, message(err)}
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

func toChange(c envs.Change) change {
	out := change{Path: c.Path, Action: c.Action, Size: c.Size, Error: message(c.Err)}
	if !utf8.ValidString(c.Path) {
		out.PathBase64 = []byte(c.Path)
	}
	return out
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// machine returns a location's target, as errors name it.
func machine(l envs.Location) string { return strings.TrimPrefix(l.Env.Info().ID, "ssh:") }

func name(l envs.Location) string { return machine(l) + ":" + envs.Abs(l.Env, l.Path) }

// meter returns a callback that adds one copy's progress to the job's.
func (j *Job) meter() func(done, total int64) {
	var lastDone, lastTotal int64
	return func(done, total int64) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.done, j.total, lastDone, lastTotal = j.done+done-lastDone, j.total+total-lastTotal, done, total
		if !j.Quiet && !j.JSON {
			j.bar.Set(j.done, j.total)
		}
	}
}

func (j *Job) warn(err error) {
	fmt.Fprintf(j.bar, "awf: %s\n", text.Escape(err.Error()))
	if advice := hint.Of(err); advice != "" {
		fmt.Fprintf(j.bar, "hint: %s\n", text.Escape(advice))
	}
}

// withBar runs fn, and turns the failures that it printed into an exit code.
func (j *Job) withBar(label string, fn func() error) error {
	j.bar, j.done, j.total, j.failed = cli.NewBar(j.Stderr, label), 0, 0, false
	defer j.bar.Close()
	if err := fn(); err != nil || !j.failed {
		return err
	}
	return cli.Exit(1, nil)
}
