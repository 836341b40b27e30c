// Package bootstrap starts the worker on a host with one command, which also
// installs or repairs it. The host's side is bootstrap.sh.
package bootstrap

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"time"
)

const defaultTimeout = 15 * time.Second

// Process is a command that runs on a host. Read and Write are its stdout and
// stdin. Close is prompt, and interrupts them and the reading of Stderr.
type Process interface {
	io.ReadWriteCloser
	Stderr() io.Reader
}

// Explainer is a Process that may know better why the script never reported.
// It gets the error so far and all that the host printed, and returns an error.
type Explainer interface {
	Explain(err error, output string) error
}

// Launcher starts argv on a host. Its context covers only the start.
type Launcher func(ctx context.Context, argv []string) (Process, error)

// Workers supplies the worker to a host that lacks it.
type Workers interface {
	Build() string
	Load(ctx context.Context, goos, goarch string) (gzipped []byte, sum [sha256.Size]byte, err error)
}

// Options adjusts [Start].
type Options struct {
	// Dir replaces ~/.cache/awf. A relative path starts at home.
	Dir string
	// Path names a worker to run as it is, in place of an installed one.
	Path string
	// Patience limits each wait for the host; the default is 15 seconds.
	Patience time.Duration
	// Notices, unless nil, receives lines for the user.
	Notices io.Writer
	// Log, unless nil, receives the steps.
	Log *slog.Logger
}

// Start returns a stream to a worker that has not yet been read from or written
// to. The context covers only the start.
func Start(ctx context.Context, launch Launcher, workers Workers, opts Options) (*Conn, error) {
	marker := newMarker()
	argv, err := command(marker, workers.Build(), opts.Dir)
	if err != nil {
		return nil, err
	}

	ctx, dog := newWatchdog(ctx, cmp.Or(opts.Patience, defaultTimeout))
	defer dog.stop()
	dog.expect(stageSession)
	process, err := launch(ctx, argv)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}

	d := &dialogue{
		conn:    newConn(process),
		marker:  marker,
		workers: workers,
		dog:     dog,
		log:     cmp.Or(opts.Log, slog.New(slog.DiscardHandler)),
	}
	keep := context.AfterFunc(ctx, func() { _ = d.conn.Close() })
	err = d.run(ctx)
	if !keep() {
		err = d.withOutput(context.Cause(ctx))
	}
	if err != nil {
		if explainer, ok := process.(Explainer); ok && !d.started && !errors.Is(err, context.Canceled) {
			err = explainer.Explain(err, d.output())
		}
		_ = d.conn.Close()
		return nil, err
	}
	return d.conn, nil
}

// newMarker returns what tells the script's lines from a start-up file's. It
// also makes the upload's name unique.
func newMarker() string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // never fails
	return hex.EncodeToString(random[:])
}
