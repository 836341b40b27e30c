// Package transport connects to a machine and returns a byte stream to a worker
// that runs there. It installs the worker first if the machine lacks it.
//
// The stream is carried by awf's own SSH client, by the system's ssh, or by a
// command such as "docker exec"; [Options] chooses among them. Most programs want
// awf.Open, which speaks the worker's protocol over that stream.
package transport

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/awf/awf/internal/dialtrace"
	"github.com/awf/awf/transport/internal/bootstrap"
	"github.com/awf/awf/transport/internal/login"
)

// Workers supplies the workers of one build.
type Workers interface {
	// Build returns 16 lower-case hex digits that differ between builds.
	Build() string
	// Load returns a platform's worker compressed with gzip, and the hash of what
	// that unpacks to. It is called only for a host that lacks the worker.
	Load(ctx context.Context, goos, goarch string) (gzipped []byte, sum [sha256.Size]byte, err error)
}

// Dial logs in to a target and starts the worker. Once it has returned, ctx has
// no effect on the connection. Errors start with the target's name.
func Dial(ctx context.Context, target Target, workers Workers, opts Options) (*Conn, error) {
	opts = opts.withDefaults(target)
	r, err := openRoute(ctx, target, workers, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", target.Name(), err)
	}
	conn, err := startWorker(ctx, r, workers, opts)
	if err != nil {
		r.close()
		return nil, fmt.Errorf("%s: %w", target.Name(), err)
	}
	return conn, nil
}

// startWorker runs the worker over r, which the connection owns if that succeeds.
func startWorker(ctx context.Context, r route, workers Workers, opts Options) (*Conn, error) {
	dialtrace.Enter(ctx, dialtrace.Install)
	conn := &Conn{route: r}
	start := func() error {
		return retryWithPassword(r, func() (err error) {
			conn.stream, err = bootstrap.Start(ctx, r.start, workers, opts.bootstrap(r))
			return err
		})
	}
	if opts.redial != nil {
		return conn, start() // The resumable stream sets the pace of further tries.
	}

	// The system's ssh connects only now, so only now can it find the host busy or unknown.
	err := login.Retry(ctx, opts.Log, start)
	if errors.Is(err, login.ErrUnresolved) {
		dialtrace.Enter(ctx, dialtrace.Connect)
	}
	return conn, err
}

// bootstrap returns the options for running the bootstrap script over r.
func (o Options) bootstrap(r route) bootstrap.Options {
	return bootstrap.Options{
		Dir:       o.RemoteDir,
		Path:      o.WorkerPath,
		Args:      o.workerArgs,
		WaitLimit: r.waitLimit(),
		Notices:   o.Notices,
		Log:       o.Log,
		Windows:   windowsOptions(r),
	}
}

// windowsOptions says how to reach the target over r if it runs Windows.
func windowsOptions(r route) bootstrap.WindowsOptions {
	opts := bootstrap.WindowsOptions{
		SFTP: func(ctx context.Context) (command, error) { return r.subsystem(ctx, "sftp") },
	}
	switch r := r.(type) {
	case *nativeRoute:
		opts.Expected = strings.Contains(string(r.client.ServerVersion()), "OpenSSH_for_Windows")
	case *sudoRoute:
		opts.Sudo = true
	}
	return opts
}

// Conn is the standard input and output of a running worker.
type Conn struct {
	stream *bootstrap.Conn
	route  route
}

// Read reads what the worker wrote.
func (c *Conn) Read(p []byte) (int, error) { return c.stream.Read(p) }

// Write writes to the worker. The caller must read the worker's first bytes
// before it writes any.
func (c *Conn) Write(p []byte) (int, error) { return c.stream.Write(p) }

// Close ends the connection without waiting for the host, and interrupts Read
// and Write. Closing twice is harmless.
func (c *Conn) Close() error {
	defer c.route.close()
	return c.stream.Close()
}

// Unattended reports whether the login is known to have succeeded without the
// user: no question was asked, and no key had to be touched. Only the native
// client can know that, so it is false for every other transport.
func (c *Conn) Unattended() bool { return c.route.unattended() }

// OnWindows reports whether the host runs Windows.
func (c *Conn) OnWindows() bool { return c.stream.OnWindows() }

// Diagnostics returns the last 4 KiB of the worker's stderr, as the host sent it.
func (c *Conn) Diagnostics() string { return c.stream.Diagnostics() }
