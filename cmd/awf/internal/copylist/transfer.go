// Package copylist takes awf cp and awf sync from their words to their copies: a single
// one, or one for each target of a list at either end.
package copylist

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/copyview"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/targets"
	"github.com/awf/awf/internal/text"
)

// A Transfer is what a command line asks to have copied.
type Transfer struct {
	// Job makes a single copy. With a list it is the pattern for each target's job.
	Job    *copyview.Job
	Hosts  *connection.Hosts
	Dialer *connection.Dialer
	// Copy does the work of one job.
	Copy func(ctx context.Context, job *copyview.Job, from []envs.Location, to envs.Location) error
	// Recursive says that a source may be a directory.
	Recursive bool
	// Streams says that the word "-" stands for stdin or stdout.
	Streams bool
}

// IsList reports whether a word is a path on a list of targets.
func IsList(word string) bool {
	_, _, ok := targets.SplitListLocation(word)
	return ok
}

// Run copies from all words but the last to the last.
func (t *Transfer) Run(ctx context.Context, words []string) error {
	t.warnOfLocalPaths(words)
	sources, destination := words[:len(words)-1], words[len(words)-1]
	fromList := slices.ContainsFunc(sources, IsList)
	switch {
	case fromList && IsList(destination):
		return cli.Usagef("SRC and DST cannot both be on a list of targets; write a local path as ./PATH")
	case fromList:
		return t.collect(ctx, sources, destination)
	case IsList(destination):
		return t.distribute(ctx, sources, destination)
	}
	return t.copyOnce(ctx, words)
}

// warnOfLocalPaths warns of each word that is a local path, although it looks like a path on a file's hosts.
func (t *Transfer) warnOfLocalPaths(words []string) {
	for _, word := range words {
		if meant, ok := targets.AsListLocation(word); ok {
			warning := fmt.Errorf("warning: %q is a local path, since a slash comes before its first colon", word)
			advised := hint.With(warning, "for the hosts that the file names, write %s", text.Quote(meant))
			t.Job.App.Report(t.Job.Stderr, advised)
		}
	}
}

// copyOnce makes a copy that has no list. For --failed-to, its target is the last one that is a host.
func (t *Transfer) copyOnce(ctx context.Context, words []string) error {
	places, err := t.Dialer.ParsePlaces(words)
	if err != nil {
		return err
	}
	target := "local"
	for _, place := range places {
		if place.Target != "local" {
			target = place.Target
		}
	}
	t.Hosts.All = []targets.Host{{Name: target, Target: target}}
	t.Hosts.Names = []string{target}

	t.Dialer.ResumeIfWatched(t.Job.Call)
	return t.Hosts.Run(ctx, t.Job.Call, t.Dialer, func(ctx context.Context, call *cli.Call, _ string) error {
		locations, err := t.Dialer.LocateWords(ctx, call, words)
		if err != nil {
			return err
		}
		last := len(locations) - 1
		return t.Copy(ctx, t.Job, locations[:last], locations[last])
	})
}

// distribute copies the sources to every target of a list.
func (t *Transfer) distribute(ctx context.Context, sources []string, destination string) error {
	list, file, _ := targets.SplitListLocation(destination)
	if err := t.Hosts.Parse(list); err != nil {
		return err
	}
	from, err := t.Dialer.LocateWords(ctx, t.Job.Call, sources)
	if err != nil {
		return err
	}
	if !t.Streams {
		from, err = copyview.CheckSources(ctx, from, t.Recursive)
		if err != nil {
			return err
		}
	}

	fanout := new(envs.Fanout)
	return t.onEachHost(ctx, func(ctx context.Context, job *copyview.Job, host envs.ExecutionEnv) error {
		job.Fanout = fanout
		return t.Copy(ctx, job, from, envs.Location{Env: host, Path: cmp.Or(file, ".")})
	})
}

// collect copies from every target of a list into a directory of its own.
func (t *Transfer) collect(ctx context.Context, sources []string, destination string) error {
	if t.Streams {
		return cli.Usagef("a copy from a list needs a directory as DST; to print the files, use awf exec with cat")
	}
	list, files, err := splitSources(sources)
	if err != nil {
		return err
	}
	if err := t.Hosts.Parse(list); err != nil {
		return err
	}
	if err := checkDirNames(t.Hosts.Names); err != nil {
		return err
	}
	parent, err := t.locateDir(ctx, destination)
	if err != nil {
		return err
	}

	return t.onEachHost(ctx, func(ctx context.Context, job *copyview.Job, host envs.ExecutionEnv) error {
		job.RefuseLinks = true
		var from []envs.Location
		for _, file := range files {
			from = append(from, envs.Location{Env: host, Path: file})
		}
		name := dirName(job.Target)
		if parent.Env.Info().OS == "windows" {
			name = strings.ReplaceAll(name, ":", "%3A")
		}
		dir := path.Join(envs.Abs(parent.Env, parent.Path), name)
		return t.Copy(ctx, job, from, envs.Location{Env: parent.Env, Path: dir + "/"})
	})
}

// splitSources returns the list that all sources must share, and their paths.
func splitSources(sources []string) (list string, files []string, err error) {
	for i, source := range sources {
		own, file, ok := targets.SplitListLocation(source)
		if !ok || i > 0 && own != list {
			return "", nil, cli.Usagef("if one SRC is on a list of targets, every SRC must be on that same list")
		}
		list = own
		files = append(files, cmp.Or(file, "."))
	}
	return list, files, nil
}

// locateDir connects to the machine of a word that must be a directory, unless it is still to be made.
func (t *Transfer) locateDir(ctx context.Context, word string) (envs.Location, error) {
	locations, err := t.Dialer.LocateWords(ctx, t.Job.Call, []string{word})
	if err != nil {
		return envs.Location{}, err
	}
	dir := locations[0]
	// Any other fault of the path shows when a target's directory is made.
	info, err := dir.Env.Stat(ctx, dir.Path, envs.StatOptions{Follow: true})
	if err == nil && info.Kind() != envs.KindDir {
		err := fmt.Errorf("%s is not a directory", word)
		return envs.Location{}, hint.With(err, "a copy from a list makes a directory in DST for each target")
	}
	return dir, nil
}

// hostWork is the share of one target, which host leads to.
type hostWork func(ctx context.Context, job *copyview.Job, host envs.ExecutionEnv) error

// onEachHost connects to each target of the list, and does work there with a job of its own.
func (t *Transfer) onEachHost(ctx context.Context, work hostWork) error {
	t.Hosts.Quiet = t.Job.Quiet
	if t.Job.JSON {
		t.Hosts.Layout = fleet.Plain
	}
	return t.Hosts.Run(ctx, t.Job.Call, t.Dialer, func(ctx context.Context, call *cli.Call, target string) error {
		host, err := t.Dialer.Open(ctx, call, target)
		if err != nil {
			return connection.WithJSONFailure(call, target, foreground.Unreachable(err), t.Job.JSON)
		}
		defer host.Close()

		job := &copyview.Job{Call: call, Target: target, Options: t.Job.Options, JSON: t.Job.JSON, Quiet: t.Job.Quiet}
		err = work(ctx, job, host)
		if err == nil || job.HasReportedFailure() {
			return err
		}
		return connection.WithJSONFailure(call, target, err, t.Job.JSON)
	})
}
