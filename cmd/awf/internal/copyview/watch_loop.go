package copyview

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
)

// What has failed is tried again after a pause, which doubles with each pass that fails.
const (
	firstRetryPause   = time.Second
	longestRetryPause = time.Minute
)

// everything stands, among changed paths, for the whole tree.
const everything = "."

// watchPass syncs the changed paths, which are sorted and relative to the roots, or all if
// changed is nil. Any error but a silent one ends the watch.
type watchPass func(ctx context.Context, changed []string) (passOutcome, error)

// passOutcome is what a pass leaves to be done.
type passOutcome struct {
	// retry holds the paths that failed, or everything.
	retry []string
	// conflicts holds all the conflicts that stand, not only those among the changed paths.
	conflicts []string
	// stop ends the watch, even after a silent error.
	stop bool
}

// newLoop starts to watch, so that nothing changes unseen during a pass. The loop must be closed.
func (j *Job) newLoop(ctx context.Context, watched ...envs.Location) (*loop, error) {
	l := &loop{job: j, changed: map[string]bool{everything: true}}
	for _, root := range watched {
		tree, err := j.watchTree(ctx, root, len(watched) > 1)
		if err != nil {
			l.close()
			j.watch.setState(stateReconnecting)
			return nil, named(root, err)
		}
		l.trees = append(l.trees, tree)
	}
	return l, nil
}

func (l *loop) close() {
	for _, tree := range l.trees {
		tree.Close()
	}
}

// run makes a pass for what is pending, and one after each change of the watched trees, until ctx
// is done, a machine is lost, or a pass ends it.
func (l *loop) run(ctx context.Context, pass watchPass) error {
	j := l.job
	l.pass = pass
	defer j.watch.setState(stateReconnecting)

	for {
		flushes := j.watch.waitingFlushes()
		if len(flushes) > 0 {
			if err := l.catchUp(ctx); err != nil {
				return err
			}
		}
		if len(l.changed) > 0 {
			if goOn, err := l.makePass(ctx); !goOn {
				return err
			}
		}
		j.watch.answer(flushes, l.failure())
		if err := l.wait(ctx); err != nil {
			return err
		}
	}
}

// loop is the watchers of a sync, and what they have left to do.
type loop struct {
	job   *Job
	pass  watchPass
	trees []*watchedTree
	// changed holds the paths for the next pass. Those in failed join them, but cause no pass
	// until retryAt.
	changed    map[string]bool
	failed     []string
	retryPause time.Duration
	retryAt    time.Time
}

func (l *loop) add(paths []string) {
	for _, entry := range paths {
		l.changed[entry] = true
	}
}

// catchUp gathers all that has changed so far, and all that has failed.
func (l *loop) catchUp(ctx context.Context) error {
	l.add(l.failed)
	for _, tree := range l.trees {
		changes, err := tree.Flush(ctx)
		if err != nil {
			return named(tree.root, err)
		}
		l.add(tree.pathsOf(ctx, changes))
	}
	return nil
}

// makePass syncs what has changed, and reports whether the watch goes on.
func (l *loop) makePass(ctx context.Context) (goOn bool, err error) {
	l.add(l.failed)
	var paths []string
	if !l.changed[everything] {
		paths = slices.Sorted(maps.Keys(l.changed))
	}

	j := l.job
	j.watch.setState(stateSyncing)
	j.warnings.beginPass()
	outcome, err := l.pass(ctx, paths)
	if ctx.Err() != nil {
		return false, context.Cause(ctx) // even if the pass finished in time
	}
	// A silent error stands for failures that have been printed.
	if !cli.Silent(err) || outcome.stop {
		return false, err
	}

	for _, tree := range l.trees {
		tree.forgetChangedRules(ctx)
	}
	clear(l.changed)
	l.failed = outcome.retry
	l.retryPause = min(max(2*l.retryPause, firstRetryPause), longestRetryPause)
	if len(l.failed) == 0 {
		l.retryPause = 0
	}
	l.retryAt = time.Now().Add(l.retryPause)
	j.watch.notePass(outcome)
	if j.OnPass != nil {
		j.OnPass(j.Status())
	}
	return true, nil
}

// failure returns an error if something has not arrived.
func (l *loop) failure() error {
	switch {
	case len(l.failed) == 0:
		return nil
	case slices.Contains(l.failed, everything):
		return fmt.Errorf("%s could not be synced", name(l.trees[0].root))
	case len(l.failed) == 1:
		return fmt.Errorf("%s could not be synced", l.failed[0])
	}
	return fmt.Errorf("%s and %d more could not be synced", l.failed[0], len(l.failed)-1)
}

// wait returns once a tree has changed, a flush is asked for, or it is time to try again.
func (l *loop) wait(ctx context.Context) error {
	waiting, interrupt := context.WithCancel(ctx)
	defer interrupt()
	changes := make([]envs.Changes, len(l.trees))
	failures := make([]error, len(l.trees))
	var watching sync.WaitGroup
	for i, tree := range l.trees {
		watching.Go(func() {
			defer interrupt()
			var err error
			changes[i], err = tree.Next(waiting)
			if waiting.Err() == nil {
				failures[i] = err
			}
		})
	}

	var retry <-chan time.Time
	if len(l.failed) > 0 {
		retry = time.After(time.Until(l.retryAt))
	}
	select {
	case <-waiting.Done():
	case <-l.job.watch.flushAsked():
	case <-retry:
		l.add(l.failed)
	}
	interrupt()
	watching.Wait()

	for i, tree := range l.trees {
		if failures[i] != nil {
			return named(tree.root, failures[i])
		}
		l.add(tree.pathsOf(ctx, changes[i]))
	}
	return context.Cause(ctx)
}
