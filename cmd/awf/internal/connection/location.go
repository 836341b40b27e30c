package connection

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/targets"
	"github.com/awf/awf/transport"
)

// A Place is a parsed TARGET:PATH word.
type Place struct{ Target, Path string }

// ParsePlace parses a TARGET:PATH word or a local path. It moves the directory of an
// ssh:// target into Path, so that places on one machine have the same Target.
func (d *Dialer) ParsePlace(word string) (Place, error) {
	name, path := targets.SplitLocation(word)
	configFile := d.ConfigFile()
	if alias, rest, ok := targets.SplitNestedAlias(word, configFile); ok {
		name, path = alias, rest
	}
	target, err := transport.ParseTarget(name)
	switch {
	case err != nil:
		return Place{}, cli.Usage(err)
	case word == "":
		return Place{}, cli.Usagef("a path is empty")
	case target.Local:
		path = filepath.ToSlash(path)
	case target.Dir != "":
		name = "ssh://" + strings.ReplaceAll(target.Name(), "/", "%2F")
	}
	return Place{Target: name, Path: cmp.Or(path, target.Dir, ".")}, nil
}

// ParsePlaces is [Dialer.ParsePlace] for several words.
func (d *Dialer) ParsePlaces(words []string) ([]Place, error) {
	var places []Place
	for _, word := range words {
		place, err := d.ParsePlace(word)
		if err != nil {
			return nil, err
		}
		places = append(places, place)
	}
	return places, nil
}

// locate connects to the machines of places, each once and all at the same time.
func (d *Dialer) locate(ctx context.Context, call *cli.Call, places ...Place) ([]envs.Location, error) {
	var names []string
	for _, p := range places {
		if !slices.Contains(names, p.Target) {
			names = append(names, p.Target)
		}
	}

	opened := make([]envs.ExecutionEnv, len(names))
	group, ctx := errgroup.WithContext(ctx)
	for i, target := range names {
		group.Go(func() (err error) {
			opened[i], err = d.OpenWith(ctx, target, d.Resolve(call))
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
		locations[i] = envs.Location{Env: opened[slices.Index(names, p.Target)], Path: p.Path}
	}
	return locations, nil
}

// LocateWords parses TARGET:PATH words and connects to their machines. The connections
// are closed when call ends.
func (d *Dialer) LocateWords(ctx context.Context, call *cli.Call, words []string) ([]envs.Location, error) {
	places, err := d.ParsePlaces(words)
	if err != nil {
		return nil, err
	}
	return d.locate(ctx, call, places...)
}
