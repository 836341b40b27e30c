package connection

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/targets"
	"github.com/awf/awf/transport"
)

// Place is a TARGET:PATH word.
type Place struct{ Target, Path string }

// ParsePlace moves the path of an ssh:// target out of it, so that places on one
// machine have the same target.
func ParsePlace(word string) (Place, error) {
	name, path := targets.SplitLocation(word)
	target, err := transport.ParseTarget(name)
	switch {
	case err != nil:
		return Place{}, cli.Usage(err)
	case word == "":
		return Place{}, cli.Usagef("a path is empty")
	case target.Dir != "":
		name = "ssh://" + target.Name()
	}
	return Place{name, cmp.Or(path, target.Dir, ".")}, nil
}

// locate connects to the machines of places, each once and all at the same time.
func (c *Dialer) locate(ctx context.Context, call *cli.Call, places ...Place) ([]envs.Location, error) {
	var targets []string
	for _, p := range places {
		if !slices.Contains(targets, p.Target) {
			targets = append(targets, p.Target)
		}
	}
	opened := make([]envs.ExecutionEnv, len(targets))
	group, ctx := errgroup.WithContext(ctx)
	for i, target := range targets {
		group.Go(func() (err error) {
			opened[i], err = c.OpenWith(ctx, target, c.Resolve(call))
			return err
		})
	}
	err := group.Wait()
	for _, env := range opened {
		if env != nil {
			call.Cleanup(func() { env.Close() })
		}
	}
	if err != nil {
		return nil, foreground.Unreachable(err)
	}
	locations := make([]envs.Location, len(places))
	for i, p := range places {
		locations[i] = envs.Location{Env: opened[slices.Index(targets, p.Target)], Path: p.Path}
	}
	return locations, nil
}

// LocateWords is locate for the positional words of a command.
func (c *Dialer) LocateWords(ctx context.Context, call *cli.Call, words []string) (_ []envs.Location, err error) {
	places := make([]Place, len(words))
	for i, word := range words {
		if places[i], err = ParsePlace(word); err != nil {
			return nil, err
		}
	}
	return c.locate(ctx, call, places...)
}
