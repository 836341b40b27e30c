package testenv

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/envs/worker"
	"github.com/awf/awf/internal/proc"
)

// BeHelper, called first in TestMain, lets the test binary supervise tasks and, with
// the argument "helper:serve", be a worker on its standard input and output.
func BeHelper() {
	// The exits avoid os.Exit, which waits a second for the race detector.
	if code, handled := local.RunHelper(os.Args[1:]); handled {
		syscall.Exit(code)
	}
	proc.GuardSessions()
	if len(os.Args) == 2 && os.Args[1] == proc.HelperPrefix+"serve" {
		serveStdio()
		syscall.Exit(0)
	}
}

func serveStdio() {
	// A write to a lost client must not kill the worker before it stops its commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	env, err := local.New(local.Options{Dir: os.Getenv("HOME"), Helper: proc.SelfAsHelper})
	if err != nil {
		log.Fatal(err)
	}
	defer env.Close()
	link := openStdio()
	_ = worker.Serve(context.Background(), env, link, worker.Options{}) // the client sees the outcome
}

type stdio struct{ in, out *os.File }

func (s stdio) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s stdio) Write(p []byte) (int, error) { return s.out.Write(p) }
func (s stdio) Close() error                { return errors.Join(s.in.Close(), s.out.Close()) }
