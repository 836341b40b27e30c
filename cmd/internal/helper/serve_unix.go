//go:build unix

package helper

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/envs/worker"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/workerbin/install"
)

func serve([]string) error {
	// Unhandled, a write to a lost client would kill the worker before it stopped
	// its commands. signal.Ignore would do, but commands would inherit it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT)
	defer stop()

	proc.GuardSessions()
	var tidying sync.WaitGroup
	defer tidying.Wait()
	tidying.Go(func() { install.Tidy(os.Args[0]) })

	// A start-up file or a container may have left us elsewhere. Without a home,
	// that place will do.
	if home, err := os.UserHomeDir(); err == nil && os.Chdir(home) == nil {
		_ = os.Setenv("PWD", home)
	}
	env, err := local.New(local.Options{Helper: proc.SelfAsHelper})
	if err != nil {
		return err
	}
	conn, err := openStdio()
	if err == nil {
		err = worker.Serve(ctx, env, conn, worker.Options{Build: build})
	}
	return errors.Join(err, env.Close())
}
