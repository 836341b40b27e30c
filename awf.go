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

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/envs/remote"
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
}

// Open returns the environment of a target: "local", "[user@]host" or
// "ssh://[user@]host[:port][/path]". The context covers only the opening; the
// caller closes the environment.
func Open(ctx context.Context, target string, opts Options) (envs.ExecutionEnv, error) {
	t, err := transport.ParseTarget(target)
	if err != nil {
		return nil, &envs.Error{Kind: envs.ErrInvalid, Err: err}
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", t.Name(), err)
	}
	var env envs.ExecutionEnv
	if t.Local {
		env, err = local.New(local.Options{Helper: localHelper(opts)})
	} else {
		env, err = connect(ctx, t, opts)
	}
	if err != nil {
		return nil, err
	}
	if t.Dir == "" && opts.Dir == "" {
		return env, nil
	}
	return &relocated{env.Scope(t.Dir).Scope(opts.Dir), env}, nil
}

func connect(ctx context.Context, target transport.Target, opts Options) (envs.ExecutionEnv, error) {
	supplier, err := Workers(opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", target.Name(), err)
	}
	conn, err := transport.Dial(ctx, target, supplier, opts.Transport)
	if err != nil {
		return nil, err
	}
	env, err := remote.New(ctx, conn, remote.Options{ID: "ssh:" + target.Name(), Diagnostics: conn.Diagnostics})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", target.Name(), err)
	}
	return env, nil
}

// relocated is a scope that stands for its whole environment.
type relocated struct {
	envs.ExecutionEnv
	whole envs.ExecutionEnv
}

func (r *relocated) Close() error          { return r.whole.Close() }
func (r *relocated) Done() <-chan struct{} { return r.whole.Done() }
func (r *relocated) Err() error            { return r.whole.Err() }
