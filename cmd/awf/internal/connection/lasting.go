package connection

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/resume"
)

// Lasting is the connections of a command that runs until it is stopped, and can start
// over. They resume by themselves; Lasting replaces one whose worker is gone.
type Lasting struct {
	places []Place
	links  map[string]*redial.Link[envs.ExecutionEnv] // by target
	// resumes is false if a lost connection should end the command.
	resumes bool
}

// LastingTarget connects to a target, as [Dialer.Open] does, until call ends.
func (d *Dialer) LastingTarget(ctx context.Context, call *cli.Call, target string) (*Lasting, error) {
	open := func(ctx context.Context, target string) (envs.ExecutionEnv, error) { return d.Open(ctx, call, target) }
	return d.lasting(ctx, call, []Place{{Target: target, Path: "."}}, open)
}

// LastingWords connects to the machines of TARGET:PATH words, as [Dialer.LocateWords] does.
func (d *Dialer) LastingWords(ctx context.Context, call *cli.Call, words []string) (*Lasting, error) {
	places, err := d.ParsePlaces(words)
	if err != nil {
		return nil, err
	}
	return d.lasting(ctx, call, places, func(ctx context.Context, target string) (envs.ExecutionEnv, error) {
		return d.OpenWith(ctx, target, d.Resolve(call))
	})
}

func (d *Dialer) lasting(
	ctx context.Context, call *cli.Call, places []Place, open func(context.Context, string) (envs.ExecutionEnv, error),
) (*Lasting, error) {
	opts := d.Resolve(call)
	if _, err := d.resume.apply(ctx, &opts); err != nil {
		return nil, foreground.Unreachable(err)
	}

	l := &Lasting{places: places, links: map[string]*redial.Link[envs.ExecutionEnv]{}, resumes: opts.Resume > 0}
	group, ctx := errgroup.WithContext(ctx)
	for _, place := range places {
		if l.links[place.Target] != nil {
			continue
		}
		link := redial.New(
			func(ctx context.Context) (envs.ExecutionEnv, error) { return open(ctx, place.Target) },
			redial.Options{Lost: envs.ErrConnectionLost, Name: place.Target, Notices: call.Stderr, GiveUp: opts.Resume},
		)
		l.links[place.Target] = link
		call.Cleanup(link.Close)
		group.Go(func() error {
			_, err := link.Conn(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, foreground.Unreachable(err)
	}
	return l, nil
}

// Do calls use with the places, in the order in which they were given. Whenever a worker
// is gone, it ends use's context, connects afresh, and calls use again.
func (l *Lasting) Do(ctx context.Context, use func(context.Context, []envs.Location) error) error {
	for {
		locations := make([]envs.Location, len(l.places))
		for i, place := range l.places {
			env, err := l.links[place.Target].Conn(ctx)
			if err != nil {
				return foreground.OnHost(place.Target, err)
			}
			locations[i] = envs.Location{Env: env, Path: place.Path}
		}
		if !l.resumes {
			return use(ctx, locations)
		}

		err := l.whileConnected(ctx, locations, use)
		if ctx.Err() != nil || !errors.Is(err, envs.ErrConnectionLost) || !replaceable(locations) {
			return err
		}
	}
}

// whileConnected calls use with a context that ends with any of the connections, since
// use may be waiting for only one of them.
func (l *Lasting) whileConnected(
	ctx context.Context, locations []envs.Location, use func(context.Context, []envs.Location) error,
) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	for i, location := range locations {
		watching.Go(func() {
			select {
			case <-location.Env.Done():
				cancel(foreground.OnHost(l.places[i].Target, location.Env.Err()))
			case <-ctx.Done():
			}
		})
	}
	err := use(ctx, locations)
	cancel(nil)
	watching.Wait()
	if lost := context.Cause(ctx); errors.Is(lost, envs.ErrConnectionLost) {
		return lost
	}
	return err
}

// replaceable reports whether a connection has ended, and none because its time to resume ran out.
func replaceable(locations []envs.Location) bool {
	ended := false
	for _, location := range locations {
		if location.Env.Err() == nil {
			continue
		}
		ended = true
		if client := resume.MonitorOf(location.Env).Client(); client != nil && !client.WorkerGone() {
			return false
		}
	}
	return ended
}
