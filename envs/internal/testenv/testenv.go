// Package testenv opens environments for the tests of the packages under envs.
package testenv

import (
	"context"
	"io"
	"net"
	"os"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/envs/remote"
	"github.com/awf/awf/envs/worker"
	"github.com/awf/awf/internal/proc"
)

// Local returns this machine with an empty home as its working directory, and
// any further variables.
func Local(t testing.TB, variables ...string) envs.ExecutionEnv {
	t.Helper()
	home := t.TempDir()
	variables = append(variables, "HOME="+home, "SHELL=/bin/sh", "PATH="+os.Getenv("PATH"))
	env, err := local.New(local.Options{Env: variables, Helper: proc.SelfAsHelper})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { env.Close() })
	return env.Scope(home)
}

// Serve serves env until the test ends, and returns the client's end of the link.
func Serve(t testing.TB, env envs.ExecutionEnv) net.Conn {
	near, far := net.Pipe()
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = worker.Serve(context.Background(), env, far, worker.Options{}) // the client sees the outcome
	}()
	t.Cleanup(func() {
		near.Close()
		<-served
	})
	return near
}

// Connect returns the environment at the other end of link.
func Connect(t testing.TB, link io.ReadWriteCloser) envs.ExecutionEnv {
	t.Helper()
	env, err := remote.New(t.Context(), link, remote.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { env.Close() })
	return env
}

// Remote returns a worker in this process, over a pipe.
func Remote(t testing.TB) envs.ExecutionEnv {
	t.Helper()
	return Connect(t, Serve(t, Local(t)))
}
