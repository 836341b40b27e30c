package copyview

import (
	"context"
	"errors"
	"strings"

	"github.com/awf/awf/envs"
)

// A one-way watch whose destination has lost its worker goes on where it was. The source's watcher
// has missed nothing, and a pass over everything would undo the work done at the destination.

// destinationID tells a destination from one that may lack what earlier passes gave it: another
// directory, or the same one after a reboot, before which small files need not have reached the disk.
type destinationID struct {
	hostname, boot string
	root           envs.FileID
}

// identifyDestination returns the zero value if the machine does not say enough.
func identifyDestination(ctx context.Context, to envs.Location) destinationID {
	var boot strings.Builder
	if _, err := to.Env.Read(ctx, "/proc/sys/kernel/random/boot_id", &boot, envs.ReadOptions{Limit: 4096}); err != nil {
		return destinationID{}
	}
	root, err := to.Env.Stat(ctx, to.Path, envs.StatOptions{Follow: true})
	if err != nil {
		return destinationID{}
	}
	return destinationID{hostname: to.Env.Info().Hostname, boot: boot.String(), root: root.ID}
}

// interruptedWatch is a one-way watch between two calls of [Job.Watch].
type interruptedWatch struct {
	// loop is nil unless a lost connection has ended the last call.
	loop *loop
	// destination is as the last pass over everything left it.
	destination destinationID
}

// oneWayLoop returns the loop that a lost connection has interrupted, if it can go on, or else a new one.
func (j *Job) oneWayLoop(ctx context.Context, from, to envs.Location) (*loop, error) {
	l := j.interrupted.loop
	j.interrupted.loop = nil
	if l == nil {
		return j.newLoop(ctx, from)
	}
	if l.trees[0].root.Env != from.Env {
		l.close()
		return j.newLoop(ctx, from)
	}

	was := j.interrupted.destination
	if was == (destinationID{}) || was != identifyDestination(ctx, to) {
		l.add([]string{everything})
	}
	l.add(l.failed)
	if len(l.changed) == 0 {
		j.watch.setState(stateWatching)
	}
	return l, nil
}

// keepIfInterrupted keeps the loop for the next connection if err is the loss of one, and otherwise
// closes it. If no connection follows, its watcher ends with the source's environment.
func (j *Job) keepIfInterrupted(ctx context.Context, l *loop, err error) {
	if errors.Is(err, envs.ErrConnectionLost) || errors.Is(context.Cause(ctx), envs.ErrConnectionLost) {
		j.interrupted.loop = l
		return
	}
	l.close()
}
