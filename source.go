package awf

import (
	"context"
	"embed"

	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/workerbin"
	"github.com/awf/awf/transport"
)

// workerSource is all that cmd/awf-worker is built from; a test names what is
// missing. The patterns are globs because a directory would bring its testdata.
//
//go:embed go.mod go.sum cmd/awf-worker/*.go cmd/internal/*/*.go
//go:embed envs/*.go envs/local/*.go envs/worker/*.go envs/internal/*/*.go
//go:embed internal/disk/*.go internal/fdlimit/*.go internal/hint/*.go internal/proc/*.go internal/text/*.go
//go:embed internal/buffer/*.go internal/redial/*.go internal/resume/*.go internal/screen/*.go internal/termios/*.go
//go:embed internal/cores/*.go internal/unixsock/*.go internal/wfaproto/*.go internal/workerbin/install/*.go
var workerSource embed.FS

var catalog = workerbin.NewCatalog(workerSource).WithAwf(awfSource)

// Workers returns the workers that [Open] would install, for use with package
// transport.
func Workers(opts Options) (transport.Workers, error) {
	supplier, err := catalog.Supplier(workerbin.Options{Prebuilt: opts.Workers, Notices: opts.Transport.Notices})
	if err != nil {
		return nil, err
	}
	if opts.Transport.ViaOn != "" {
		return viaOnWorkers{Workers: supplier, opts: opts}, nil
	}
	return supplier, nil
}

// localHelper returns how to find this machine's helper: the program itself if it
// is awf, and otherwise the worker, unpacked into the cache.
func localHelper(opts Options) func(context.Context) (string, error) {
	if proc.IsHelper() {
		return proc.SelfAsHelper
	}
	return func(ctx context.Context) (string, error) {
		supplier, err := catalog.Supplier(workerbin.Options{Prebuilt: opts.Workers, Notices: opts.Transport.Notices})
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
