package main

import (
	"context"
	"fmt"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/cmd/awf/internal/copyview"
	"github.com/awf/awf/cmd/awf/internal/detach"
	"github.com/awf/awf/cmd/awf/internal/syncs"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// maxSyncLog is how much of a detached sync's output is kept.
const maxSyncLog = 16 << 20

// watchingSync is a run of awf sync --watch.
type watchingSync struct {
	job    *copyview.Job
	conn   *connection.Dialer
	twoWay bool
	prefer string
	// watch makes the passes, over one set of connections.
	watch func(ctx context.Context, from, to envs.Location) error
}

// runDetached starts the sync as a task, or is that task.
func (w watchingSync) runDetached(ctx context.Context, call *cli.Call) error {
	if detach.IsTask() {
		return detach.Serve(ctx, call, func(starter *detach.Starter) error { return w.run(ctx, call, starter) })
	}

	places, err := w.conn.ParsePlaces(call.Args)
	if err != nil {
		return err
	}
	for _, place := range places {
		if err := w.conn.HoldIfPrompted(ctx, call, place.Target); err != nil {
			return err
		}
	}
	spec := envs.TaskSpec{Label: text.Label("sync " + text.Quote(call.Args...)), Owner: "sync", MaxLog: maxSyncLog}
	return detach.Start(ctx, call, spec)
}

// run connects, and syncs until it is stopped. Starter is nil unless the sync is detached.
func (w watchingSync) run(ctx context.Context, call *cli.Call, starter *detach.Starter) error {
	places, err := w.conn.ParsePlaces(call.Args)
	if err != nil {
		return err
	}
	machines, err := w.conn.LastingWords(ctx, call, call.Args)
	if err != nil {
		return err
	}

	var record syncs.Sync
	err = machines.Do(ctx, func(_ context.Context, at []envs.Location) error {
		record = w.describe(call, places, at)
		return nil
	})
	if err != nil {
		return err
	}
	return syncs.Run(ctx, record, w.job, starter, func(ctx context.Context) error {
		return machines.Do(ctx, func(ctx context.Context, at []envs.Location) error {
			return w.watch(ctx, at[0], at[1])
		})
	})
}

// describe returns what other commands are to know of the sync.
func (w watchingSync) describe(call *cli.Call, places []connection.Place, at []envs.Location) syncs.Sync {
	source := syncs.SideOf(w.conn.Address(places[0].Target), at[0])
	destination := syncs.SideOf(w.conn.Address(places[1].Target), at[1])
	flags := connflags.FlagsOf(w.conn.Resolve(call).Transport).Destination()
	o := w.job.Options
	return syncs.Sync{
		Source:      source,
		Destination: destination,
		TwoWay:      w.twoWay,
		DryRun:      o.DryRun,
		Pair:        fmt.Sprintf("%q %q %q", source.Name, destination.Name, flags.Words()),
		Options: fmt.Sprintf("%t %t %t %t %t %q %q %q",
			w.twoWay, o.Delete, o.Gitignore, o.NoPerms, o.Checksum, o.Exclude, o.Include, w.prefer),
	}
}
