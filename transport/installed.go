package transport

import (
	"context"

	"github.com/awf/awf/transport/internal/bootstrap"
)

// InstalledWorker is a worker on a host.
type InstalledWorker struct {
	Path string `json:"path"`
	// Build is as [Workers.Build] gives it, and Platform as uname does: "Linux-x86_64".
	Build    string `json:"build"`
	Platform string `json:"platform"`
	// Current says that it is of the caller's build.
	Current bool `json:"current"`
	// Intact says that it runs on this host and passes its self-check.
	Intact bool `json:"intact"`
}

// Installed lists the workers of every build on a target.
func Installed(ctx context.Context, target Target, workers Workers, opts Options) ([]InstalledWorker, error) {
	return manage(ctx, target, workers, opts, bootstrap.List)
}

// UninstallOptions adjusts [Uninstall].
type UninstallOptions struct {
	// Purge removes the host's task records too.
	Purge bool
}

// Uninstall removes the workers of every build from a target, and returns them.
// A worker that is running keeps running; on Windows it cannot be removed, which is an error.
func Uninstall(
	ctx context.Context, target Target, workers Workers, opts Options, uninstall UninstallOptions,
) ([]InstalledWorker, error) {
	if uninstall.Purge {
		return manage(ctx, target, workers, opts, bootstrap.Purge)
	}
	return manage(ctx, target, workers, opts, bootstrap.Remove)
}

// manage applies action to the workers on a target, and returns them.
func manage(
	ctx context.Context, target Target, workers Workers, opts Options, action bootstrap.Action,
) ([]InstalledWorker, error) {
	list := []InstalledWorker{}
	err := withRoute(ctx, target, workers, opts, func(r route, opts Options) error {
		found, err := bootstrap.Manage(ctx, r.start, workers, opts.bootstrap(r), action)
		if err != nil {
			return err
		}
		for _, file := range found {
			if file.Build == "" {
				continue
			}
			list = append(list, InstalledWorker{
				Path:     file.Path,
				Build:    file.Build,
				Platform: file.Platform,
				Current:  file.Build == workers.Build(),
				Intact:   file.Intact,
			})
		}
		return nil
	})
	return list, err
}
