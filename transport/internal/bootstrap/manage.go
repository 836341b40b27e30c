package bootstrap

import (
	"context"
	"fmt"
)

// Found is an installed worker.
type Found struct {
	Path string
	// Intact says that it runs on the host and passes its self-check.
	Intact bool
}

// A Filler writes content over the empty file at path on the host.
type Filler func(ctx context.Context, path string, content []byte) error

// Install makes sure that the worker is installed, and returns where. It sends it
// with fill, or on the script's stdin if that is nil.
func Install(ctx context.Context, launch Launcher, workers Workers, opts Options, fill Filler) (path string, uploaded bool, err error) {
	mode := "offer"
	if fill == nil {
		mode = "receive"
	}
	d, err := converse(ctx, launch, workers, opts, mode)
	if err != nil {
		return "", false, err
	} else if d.last != "fill" {
		return d.file, d.uploaded, nil
	}
	content, sum, err := d.load(ctx, false)
	if err == nil {
		err = fill(ctx, d.file, content)
	}
	// An upload that failed is removed by failing its check.
	adopted, adoptErr := converse(ctx, launch, workers, opts, "adopt", d.file, fmt.Sprintf("%x", sum))
	if err != nil {
		return "", false, &FillError{err}
	} else if adoptErr != nil {
		return "", false, adoptErr
	}
	return adopted.file, true, nil
}

// FillError is the failure of a [Filler], after which another may succeed.
type FillError struct{ error }

func (e *FillError) Unwrap() error { return e.error }

// Action is what [Manage] does with the workers that it finds.
type Action string

// The actions.
const (
	List   Action = "list"
	Remove Action = "remove"
	Purge  Action = "purge" // remove them and the host's task records
)

// Manage finds the workers of every build in every place that may hold one.
func Manage(ctx context.Context, launch Launcher, workers Workers, opts Options, action Action) ([]Found, error) {
	d, err := converse(ctx, launch, workers, opts, string(action))
	if err != nil {
		return nil, err
	}
	return d.found, nil
}
