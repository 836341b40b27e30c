// Package local is the [envs.ExecutionEnv] of this machine. It is the only real
// implementation: a worker is this package served over a byte stream.
package local

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"os/user"
	"runtime"
	"strconv"
	"strings"
	"sync"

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

type env struct {
	*scope.State
	*machine
}

// machine is what all scopes of an environment share.
type machine struct {
	// life ends when the environment is closed; background outlives calls, not life.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	login      loginCache
	transport  *http.Transport
	helper     func(context.Context) (string, error)
}

// New returns an environment on this machine. The caller must close it.
func New(opts Options) (envs.ExecutionEnv, error) {
	info := describe(opts.Env)
	// A process whose directory was deleted can still work with absolute paths.
	cwd, _ := os.Getwd()
	info.Dir = cmp.Or(cwd, info.Home)
	m := &machine{helper: opts.Helper, login: loginCache{turn: make(chan struct{}, 1)}}
	m.life, m.end = context.WithCancel(context.Background())
	root := &env{scope.New(info, opts.Dir), m}
	m.transport = newTransport(root)
	return root, nil
}

// describe prefers variables to the user database, which a static binary can
// read only in part: it does not see LDAP users.
func describe(variables []string) envs.Info {
	if variables == nil {
		variables = os.Environ()
	}
	info := envs.Info{ID: "local", OS: runtime.GOOS, Arch: runtime.GOARCH, Env: variables}
	info.Hostname, _ = os.Hostname()
	info.User = cmp.Or(info.Getenv("USER"), info.Getenv("LOGNAME"))
	info.Home = info.Getenv("HOME")
	if info.User == "" || info.Home == "" {
		account, err := user.Current()
		if err != nil {
			account = &user.User{Username: strconv.Itoa(os.Getuid())}
		}
		info.User = cmp.Or(info.User, account.Username)
		info.Home = cmp.Or(info.Home, account.HomeDir, "/")
	}
	info.Shell = cmp.Or(info.Getenv("SHELL"), "/bin/sh")
	info.TempDir = cmp.Or(strings.TrimRight(info.Getenv("TMPDIR"), "/"), "/tmp")
	return info
}

func (e *env) Scope(dir string) envs.ExecutionEnv { return &env{e.Child(dir), e.machine} }

func (e *env) Close() error {
	err := e.State.Close()
	if e.IsRoot() {
		e.end()
		e.background.Wait()
	}
	return err
}

// onPath runs one operation on a file: within the scope, with the path
// resolved, and with any error named.
func (e *env) onPath(ctx context.Context, op, path string, do func(ctx context.Context, path string) error) error {
	path = e.Resolve(path)
	visit, err := e.Enter(ctx)
	if err != nil {
		return fault.Wrap(op, path, err)
	}
	defer visit.Leave()
	if path == "" {
		return fault.Wrap(op, path, errEmptyPath)
	}
	return fault.Wrap(op, path, do(visit, path))
}

var errEmptyPath = fault.New(envs.ErrInvalid, "the path is empty")
