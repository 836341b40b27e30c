package bootstrap

import (
	"context"
	"fmt"
	"path"
	"strings"
)

// Found is an installed worker.
type Found struct {
	Path string
	// Build and Platform are what its name says, or empty if that has another form.
	Build, Platform string
	// Intact says that it runs on the host and passes its self-check.
	Intact bool
}

// newFound returns the worker at file, which is named worker-BUILD-SYSTEM-MACHINE-CRC.
func newFound(file string, intact bool) Found {
	found := Found{Path: file, Intact: intact}
	if parts := strings.Split(path.Base(file), "-"); len(parts) >= 4 {
		found.Build = parts[1]
		found.Platform = strings.Join(parts[2:len(parts)-1], "-")
	}
	return found
}

// A Filler writes content over the empty file at path on the host.
type Filler func(ctx context.Context, path string, content []byte) error

// Install makes sure that the worker is installed, and returns its path and whether
// it had to be uploaded. It uploads with fill, or on the script's stdin if fill is nil.
// On a Windows host it fails with a [FillError] unless [WindowsOptions.SFTP] is set.
func Install(
	ctx context.Context, launch Launcher, workers Workers, opts Options, fill Filler,
) (path string, uploaded bool, err error) {
	mode := "offer"
	if fill == nil {
		mode = "receive"
	}
	d, err := runScript(ctx, launch, workers, opts, mode)
	if host, ok := asWindows(launch, d, err); ok {
		return host.install(ctx)
	}
	if err != nil {
		return "", false, err
	}
	if d.lastVerb != "fill" {
		return d.lastFile, d.uploaded, nil
	}

	content, sum, fillErr := d.load(ctx, false)
	if fillErr == nil {
		fillErr = fill(ctx, d.lastFile, content)
	}
	// This runs even after a failure, because it removes an upload that is incomplete.
	adopted, err := runScript(ctx, launch, workers, opts, "adopt", d.lastFile, fmt.Sprintf("%x", sum))
	if fillErr != nil {
		return "", false, &FillError{error: fillErr}
	}
	if err != nil {
		return "", false, err
	}
	return adopted.lastFile, true, nil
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
	d, err := runScript(ctx, launch, workers, opts, string(action))
	if host, ok := asWindows(launch, d, err); ok {
		return host.manage(ctx, action)
	}
	if err != nil {
		return nil, err
	}
	return d.found, nil
}
