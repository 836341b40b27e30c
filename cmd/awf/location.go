package main

import (
	"cmp"
	"fmt"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/cli"
	"github.com/awf/awf/internal/location"
	"github.com/awf/awf/internal/relay"
	"github.com/awf/awf/transport"
)

// place is a TARGET:PATH word.
type place struct{ target, path string }

// parsePlace moves the path of an ssh:// target out of it, so that places on one
// machine have the same target.
func parsePlace(word string) (place, error) {
	name, path := location.Split(word)
	target, err := transport.ParseTarget(name)
	switch {
	case err != nil:
		return place{}, cli.Usage(err)
	case word == "":
		return place{}, cli.Usagef("a path is empty")
	case target.Dir != "":
		name = "ssh://" + target.Name()
	}
	return place{name, cmp.Or(path, target.Dir, ".")}, nil
}

// hostError names the target of a failed call. A lost connection exits with 255.
func hostError(target string, err error) error {
	if err == nil || cli.Signalled(err) {
		return err
	}
	if err = fmt.Errorf("%s: %w", target, err); envs.KindOf(err) == envs.ErrConnectionLost {
		return relay.Unreachable(err)
	}
	return err
}
