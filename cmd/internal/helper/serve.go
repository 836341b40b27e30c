package helper

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/envs/worker"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/workerbin/install"
)

// serveMachine answers calls on stream, which it closes, and then stops what they started.
func serveMachine(ctx context.Context, stream io.ReadWriteCloser) error {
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
		stream.Close()
		return err
	}
	err = worker.Serve(ctx, env, stream, worker.Options{Build: build})
	return errors.Join(err, env.Close())
}
