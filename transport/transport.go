// Package transport reaches a machine and returns a byte stream to a worker that
// runs there, installing the worker if need be. Most programs want awf.Open.
package transport

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"

	"github.com/awf/awf/transport/internal/bootstrap"
)

// Options adjusts [Dial]. The zero value connects as ssh would.
type Options struct {
	// ConfigFile, Identities, Port, Jump and SSHOptions are ssh's -F, -i, -p, -J
	// and -o. A port in the target overrides Port.
	ConfigFile string
	Identities []string
	Port       int
	Jump       string
	SSHOptions []string

	// RemoteDir is where the worker is installed, by default ~/.cache/awf. A
	// relative path starts at home.
	RemoteDir string
	// Log receives the steps of connecting, at the debug level. Nil is silent.
	Log *slog.Logger
}

// Workers supplies the workers of one build.
type Workers interface {
	// Build returns 16 lower-case hex digits that differ between builds.
	Build() string
	// Load returns a platform's worker compressed with gzip, and the hash of what
	// that unpacks to. It is called only for a host that lacks the worker.
	Load(ctx context.Context, goos, goarch string) (gzipped []byte, sum [sha256.Size]byte, err error)
}

// Dial logs in to a target and starts the worker. The context covers only that.
// Errors start with the target's name.
func Dial(ctx context.Context, target Target, workers Workers, opts Options) (*Conn, error) {
	conn, err := dial(ctx, target, workers, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", target.Name(), err)
	}
	return &Conn{conn}, nil
}

func dial(ctx context.Context, target Target, workers Workers, opts Options) (*bootstrap.Conn, error) {
	if target.Local {
		return nil, errors.New("this machine needs no transport")
	}
	if err := target.checkNames(); err != nil {
		return nil, err
	}
	if opts.Log != nil {
		opts.Log = opts.Log.With("target", target.Name())
	}
	return dialNative(ctx, target, workers, opts)
}

// Conn is the standard input and output of a running worker.
type Conn struct {
	stream *bootstrap.Conn
}

// Read reads what the worker wrote.
func (c *Conn) Read(p []byte) (int, error) { return c.stream.Read(p) }

// Write writes to the worker, which must be left to speak first.
func (c *Conn) Write(p []byte) (int, error) { return c.stream.Write(p) }

// Close ends the connection without waiting for the host, and interrupts Read
// and Write. Closing twice is harmless.
func (c *Conn) Close() error { return c.stream.Close() }

// Diagnostics returns the last 4 KiB of the worker's stderr, as the host sent it.
func (c *Conn) Diagnostics() string { return c.stream.Diagnostics() }
