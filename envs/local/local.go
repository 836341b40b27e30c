// Package local is the [envs.ExecutionEnv] of this machine. It is the only real
// implementation: a worker is this package served over a byte stream.
package local

import (
	"context"
	"net/http"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/scope"
)

// Options adjusts [New].
type Options struct {
	// Dir is the working directory, by default the process's.
	Dir string
	// Env holds the variables, as "NAME=value", by default the process's. Home,
	// user, shell and temp directory are taken from them.
	Env []string
	// Helper returns the path of an awf-worker, which tasks and agents need.
	Helper func(context.Context) (string, error)
}

// env is one scope of an environment.
type env struct {
	*scope.State
	*machine
}

// machine is what all scopes of an environment share.
type machine struct {
	// lifetime is cancelled, by end, when the environment is closed.
	lifetime context.Context
	end      context.CancelFunc
	// background counts the goroutines that outlive a call. They must return once lifetime is done.
	background sync.WaitGroup
	login      loginCache
	transport  *http.Transport
	helper     func(context.Context) (string, error)
}

// New returns an environment on this machine. The caller must close it.
func New(opts Options) (envs.ExecutionEnv, error) {
	info := describe(opts.Env)
	m := &machine{helper: opts.Helper, login: loginCache{lock: semaphore.NewWeighted(1)}}
	m.lifetime, m.end = context.WithCancel(context.Background())
	root := &env{State: scope.New(info, opts.Dir), machine: m}
	m.transport = newTransport(root)
	return root, nil
}

func describe(variables []string) envs.Info {
	if variables == nil {
		variables = os.Environ()
	}
	info := envs.Info{ID: "local", OS: runtime.GOOS, Arch: runtime.GOARCH, Env: variables}
	info.Hostname, _ = os.Hostname()
	describeAccount(&info)
	return info
}

func (e *env) Scope(dir string) envs.ExecutionEnv {
	return &env{State: e.Child(dir), machine: e.machine}
}

func (e *env) Close() error {
	err := e.State.Close()
	if e.IsRoot() {
		e.end()
		e.background.Wait()
	}
	return err
}

// onPath runs one operation on a file. It gives do the absolute path, and a context that
// also ends when the scope is closed. It adds opName and the path to any error.
func (e *env) onPath(ctx context.Context, opName, path string, do func(context.Context, string) error) error {
	path = e.Resolve(path)
	op, err := e.Enter(ctx)
	if err != nil {
		return fault.Wrap(opName, path, err)
	}
	defer op.Leave()
	if path == "" {
		return fault.Wrap(opName, path, errEmptyPath)
	}
	if err := pathStyle.CheckAbs(path); err != nil {
		return fault.Wrap(opName, path, err)
	}
	return fault.Wrap(opName, path, refineError(path, do(op, path)))
}

var errEmptyPath = fault.New(envs.ErrInvalid, "the path is empty")

// doneOr returns why ctx is done, or err if it is not. A call that was interrupted
// should report the reason, not the failure that the interruption caused.
func doneOr(ctx context.Context, err error) error {
	if reason := fault.Done(ctx); reason != nil {
		return reason
	}
	return err
}
