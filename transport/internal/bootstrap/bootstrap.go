// Package bootstrap starts the worker on a host with one command, which also
// installs or repairs it. The host's side is bootstrap.sh. A Windows host runs no
// script, and gets its worker by SFTP.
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

	"github.com/awf/awf/internal/via"
	"github.com/awf/awf/transport/internal/watchdog"
)

// Process is a command that runs on a host.
type Process = via.Process

// Explainer is implemented by a [Process] that may know why the script never
// reported, as ssh and sudo do when they fail themselves.
type Explainer interface {
	// Explain gets the error so far and all that the host printed. It returns a
	// better error, or err. The process has ended, or is being closed.
	Explain(err error, output string) error
}

// Launcher starts a command on a host. Its context covers only the start.
type Launcher func(ctx context.Context, cmd Command) (Process, error)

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
	// Args is the worker's command and at most one operand. The default is "serve".
	Args []string
	// WaitLimit limits each wait for the host; the default is 15 seconds.
	WaitLimit time.Duration
	// Notices, unless nil, receives lines for the user.
	Notices io.Writer
	// Progress, unless nil, is called as the bytes of an upload are sent.
	Progress func(sent, total int64)
	// Log, unless nil, receives the steps.
	Log *slog.Logger
	// Windows matters only if the host turns out to run Windows.
	Windows WindowsOptions
}

func (o Options) withDefaults() Options {
	o.WaitLimit = cmp.Or(o.WaitLimit, watchdog.DefaultLimit)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	return o
}

// Start returns a stream to a worker that has not yet been read from or written
// to. The context covers only the start.
func Start(ctx context.Context, launch Launcher, workers Workers, opts Options) (*Conn, error) {
	d, err := runScript(ctx, launch, workers, opts, opts.startMode("quick")...)
	if errors.Is(err, errNotReady) {
		// The worker had replaced the script, so it takes another to repair it.
		d, err = runScript(ctx, launch, workers, opts, opts.startMode("serve")...)
	}
	if host, ok := asWindows(launch, d, err); ok {
		return host.start(ctx, err)
	}
	if err != nil {
		return nil, err
	}
	return d.conn, nil
}

// Argv returns a command that does what [Start] does, for a caller that does not follow its
// reports. With no input, it fails on a host that lacks the worker.
func Argv(workers Workers, opts Options) ([]string, error) {
	return command(newMarker(), workers.Build(), opts.Dir, opts.startMode("serve"))
}

// startMode returns the script's mode that starts the worker, with its arguments.
// The mode for an installed worker is the caller's choice.
func (o Options) startMode(installed string) []string {
	mode := []string{installed, ""}
	if o.Path != "" {
		mode = []string{"run", fromHome(o.Path)}
	}
	if len(o.Args) == 0 {
		return append(mode, "serve")
	}
	return append(mode, o.Args...)
}

// runScript runs bootstrap.sh in the given mode, which may be followed by its
// arguments. If the mode starts the worker and succeeds, the dialogue's connection
// is left open. In every other case the process has ended when runScript returns.
func runScript(ctx context.Context, launch Launcher, workers Workers, opts Options, mode ...string) (*dialogue, error) {
	opts = opts.withDefaults()
	startsWorker := mode[0] == "serve" || mode[0] == "quick" || mode[0] == "run"
	marker := newMarker()
	argv, err := command(marker, workers.Build(), opts.Dir, mode)
	if err != nil {
		return nil, err
	}
	windows := opts.windowsCommand(marker, workers.Build(), startsWorker)

	if opts.Windows.Expected && windows != "" {
		d := &dialogue{Options: opts, marker: marker, workers: workers}
		err := d.follow(ctx, launch, Command{Windows: windows}, startsWorker)
		// The login shell of a Windows server may be WSL's, which runs the script.
		if !errors.Is(err, errNotRun) {
			return d, err
		}
	}
	d := &dialogue{Options: opts, marker: marker, workers: workers}
	return d, d.follow(ctx, launch, Command{Argv: argv, Windows: windows}, startsWorker)
}

// follow starts cmd and handles its reports. It leaves the connection open only if cmd
// is to start the worker, and has done so.
func (d *dialogue) follow(ctx context.Context, launch Launcher, cmd Command, startsWorker bool) error {
	ctx, d.watchdog = watchdog.Start(ctx)
	defer d.watchdog.Stop()
	d.watchdog.Expect(forSSHSession, d.WaitLimit)
	process, err := launch(ctx, cmd)
	if err != nil {
		return watchdog.CauseOr(ctx, err)
	}

	d.conn = newConn(process)
	stop := context.AfterFunc(ctx, func() { _ = d.conn.Close() })
	err = d.run(ctx)
	if !startsWorker {
		// Closing a process that still runs may drop the login, which the next command needs.
		finish(process)
	}
	if interrupted := !stop(); interrupted {
		err = d.withOutput(context.Cause(ctx))
	}

	neverReported := err != nil && !d.started && !errors.Is(err, context.Canceled)
	if explainer, ok := process.(Explainer); ok && neverReported {
		err = explainer.Explain(err, d.output())
	}
	if err != nil || !startsWorker {
		_ = d.conn.Close()
	}
	return err
}

// finish sends EOF and waits for a process, whose stderr must be read meanwhile.
func finish(p Process) {
	_ = p.CloseWrite() // it may have ended already
	_, _ = io.Copy(io.Discard, p)
	_, _ = p.Wait()
}

// newMarker returns a random word that starts each of the script's lines, and so
// tells them from a start-up file's output. It also makes the upload's name unique.
func newMarker() string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // never fails
	return hex.EncodeToString(random[:])
}
