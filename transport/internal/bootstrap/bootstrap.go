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

	"github.com/awf/awf/transport/internal/watchdog"
)

// Process is a command that runs on a host. Read and Write are its stdout and
// stdin. Close is prompt, and interrupts them and the reading of Stderr.
type Process interface {
	io.ReadWriteCloser
	Stderr() io.Reader
	// CloseWrite sends EOF.
	CloseWrite() error
	// Wait returns the exit code, once both outputs have been read.
	Wait() (code int, err error)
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
	// Progress, unless nil, follows an upload.
	Progress func(sent, total int64)
	// Log, unless nil, receives the steps.
	Log *slog.Logger
}

// Start returns a stream to a worker that has not yet been read from or written
// to. The context covers only the start.
func Start(ctx context.Context, launch Launcher, workers Workers, opts Options) (*Conn, error) {
	mode := []string{"serve"}
	if opts.Path != "" {
		mode = []string{"run", fromHome(opts.Path)}
	}
	d, err := converse(ctx, launch, workers, opts, mode...)
	if err != nil {
		return nil, err
	}
	return d.conn, nil
}

// converse runs the script. Only in a mode that serves does it leave it running.
func converse(ctx context.Context, launch Launcher, workers Workers, opts Options, mode ...string) (*dialogue, error) {
	opts.Patience = cmp.Or(opts.Patience, watchdog.DefaultLimit)
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	d := &dialogue{Options: opts, marker: newMarker(), workers: workers, serves: mode[0] == "serve" || mode[0] == "run"}
	argv, err := command(d.marker, workers.Build(), opts.Dir, mode)
	if err != nil {
		return nil, err
	}

	ctx, d.dog = watchdog.Start(ctx)
	defer d.dog.Stop()
	d.dog.Expect(forSession, d.Patience)
	process, err := launch(ctx, argv)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	d.conn = newConn(process)
	keep := context.AfterFunc(ctx, func() { _ = d.conn.Close() })
	if err = d.run(ctx); !d.serves {
		Finish(process) // so that the login stays fit for another command
	}
	if !keep() {
		err = d.withOutput(context.Cause(ctx))
	}
	if explainer, ok := process.(Explainer); ok && err != nil && !d.started && !errors.Is(err, context.Canceled) {
		err = explainer.Explain(err, d.output())
	}
	if err != nil || !d.serves {
		_ = d.conn.Close()
	}
	return d, err
}

// Finish sends EOF and waits for a process, whose stderr must be read meanwhile.
func Finish(p Process) {
	_ = p.CloseWrite() // it may have ended already
	_, _ = io.Copy(io.Discard, p)
	_, _ = p.Wait()
}

// newMarker returns what tells the script's lines from a start-up file's. It
// also makes the upload's name unique.
func newMarker() string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // never fails
	return hex.EncodeToString(random[:])
}
