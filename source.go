package awf

import (
	"context"
	"embed"

	"github.com/awf/awf/internal/helper"
	"github.com/awf/awf/internal/workers"
	"github.com/awf/awf/transport"
)

// workerSource is all that cmd/awf-worker is built from; a test names what is
// missing. The patterns are globs because a directory would bring its testdata.
//
//go:embed go.mod go.sum cmd/awf-worker/*.go
//go:embed envs/*.go envs/local/*.go envs/worker/*.go envs/internal/*/*.go
//go:embed internal/flock/*.go internal/helper/*.go internal/hint/*.go internal/hoard/*.go internal/install/*.go
//go:embed internal/session/*.go internal/sockpath/*.go internal/statedir/*.go
//go:embed internal/control/*.go internal/minder/*.go internal/tasks/*.go internal/text/*.go internal/wfa/*.go
var workerSource embed.FS

var catalog = workers.NewCatalog(workerSource)

// Workers returns the workers that [Open] would install, for use with package
// transport.
func Workers(opts Options) (transport.Workers, error) {
	return catalog.Supplier(workers.Options{Prebuilt: opts.Workers, Notices: opts.Transport.Notices})
}

// localHelper returns how to find this machine's helper: the program itself if it
// is awf, and otherwise the worker, unpacked into the cache.
func localHelper(opts Options) func(context.Context) (string, error) {
	if helper.Available() {
		return helper.Self
	}
	return func(ctx context.Context) (string, error) {
		supplier, err := catalog.Supplier(workers.Options{Prebuilt: opts.Workers, Notices: opts.Transport.Notices})
		if err != nil {
			return "", err
		}
		return supplier.Unpacked(ctx)
	}
}

// BuildWorker builds the worker for a platform with the local Go toolchain, and
// writes it, compressed with gzip, into dir under the name that
// [Options.Workers] looks for.
func BuildWorker(ctx context.Context, dir, goos, goarch string) (path string, err error) {
	return catalog.Write(ctx, dir, goos, goarch)
}
