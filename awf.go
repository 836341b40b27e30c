// Package awf opens a machine, this one or one reached over SSH, as an
// [envs.ExecutionEnv].
//
// A remote machine needs nothing but sh: [Open] installs a small static worker
// there on first contact. The worker is the file that AWF_WORKER names, or comes
// from [Options.Workers], or else is built with the local Go toolchain, once,
// from source that this package embeds.
package awf

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/envs/remote"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

// Options adjusts [Open]. The zero value connects as ssh would.
type Options struct {
	// Dir is the working directory. The default, and the start of a relative
	// path, is the path of an ssh:// target, else home on a remote machine and the
	// current directory on this one. It is not checked until a call needs it.
	Dir string

	// Transport says how to reach a remote target.
	Transport transport.Options

	// Workers holds, at its top, files that this version of [BuildWorker] wrote.
	// A program that embeds them needs no Go to run.
	Workers fs.FS

	// SingleConnection forbids the further logins with which [envs.Copy] speeds up
	// a large file on a long link.
	SingleConnection bool

	// Resume is how long the link to a remote machine may stay lost. Meanwhile calls wait
	// and commands run on, and awf logs in again; nothing is lost or done twice. Time
	// that this machine sleeps counts only at the worker. Zero turns resuming off, so
	// that a lost link fails every call with [envs.ErrConnectionLost]. A lost link to
	// Windows always does.
	Resume time.Duration

	// OpenViaOn, unless nil, is called in the place of [Open] for the machine that
	// Transport.ViaOn names. The environment that it returns is closed after use.
	OpenViaOn func(ctx context.Context, target string, opts Options) (envs.ExecutionEnv, error)
}

// Open returns the environment of a target: "local", "[user@]host" or
// "ssh://[user@]host[:port][/path]". The context covers only the opening; the
// caller closes the environment.
func Open(ctx context.Context, target string, opts Options) (envs.ExecutionEnv, error) {
	t, err := transport.ParseTarget(target)
	if err != nil {
		return nil, &envs.Error{Kind: envs.ErrInvalid, Err: err}
	}
	if opts.Resume < 0 {
		reason := fmt.Errorf("the time to resume, %v, is negative", opts.Resume)
		return nil, &envs.Error{Kind: envs.ErrInvalid, Err: reason}
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", t.Name(), err)
	}
	if t.Local {
		return local.New(local.Options{Dir: opts.Dir, Helper: localHelper(opts)})
	}
	return connect(ctx, t, opts)
}

func connect(ctx context.Context, target transport.Target, opts Options) (envs.ExecutionEnv, error) {
	supplier, err := Workers(opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", target.Name(), err)
	}
	conn, err := dial(ctx, target, supplier, opts)
	if err != nil {
		return nil, err
	}
	far := remote.Options{
		ID:          "ssh:" + target.Name(),
		Dir:         startDir(conn, target.Dir, opts.Dir),
		Diagnostics: conn.Diagnostics,
	}
	if conn.Unattended() && !opts.SingleConnection {
		// A further login must neither ask nor tell the user anything. The first value of an option counts.
		opts.Transport.SSHOptions = slices.Concat([]string{"BatchMode=yes"}, opts.Transport.SSHOptions)
		opts.Transport.Notices = nil
		opts.SingleConnection = true
		wait := resume.WorkerWait(ctx, opts.Resume)
		far.Another = func(ctx context.Context) (envs.ExecutionEnv, error) {
			return connect(resume.WithWorkerWait(ctx, wait), target, opts)
		}
	}
	env, err := greetWorker(ctx, conn, far, opts.Transport.Via)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", target.Name(), err)
	}
	return env, nil
}

func dial(
	ctx context.Context, target transport.Target, workers transport.Workers, opts Options,
) (transport.Stream, error) {
	// With ViaOn, the link that resumes is the one to that machine.
	if opts.Resume > 0 && opts.Transport.ViaOn == "" {
		return transport.DialResumable(ctx, target, workers, opts.Transport, opts.Resume)
	}
	return transport.Dial(ctx, target, workers, opts.Transport)
}

// startDir returns dir as seen from base, on the machine at the end of conn. Either may be empty.
func startDir(conn transport.Stream, base, dir string) string {
	// A stream to Windows never resumes, so it is always a Conn.
	if plain, ok := conn.(*transport.Conn); ok && plain.OnWindows() {
		dir = strings.ReplaceAll(dir, `\`, "/")
		if text.HasDrive(dir) {
			return dir
		}
	}
	if path.IsAbs(dir) || strings.HasPrefix(dir+"/", "~/") {
		return dir
	}
	return path.Join(base, dir)
}
