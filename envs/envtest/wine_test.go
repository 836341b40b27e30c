//go:build unix

package envtest_test

import (
	"context"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/envtest"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/internal/testkit/wine"
)

// Wine has no POSIX shell, so the scripts that prepare and inspect files run on this side of it.
func TestWindowsWorkerUnderWine(t *testing.T) {
	t.Parallel()
	wine.Run(t, func(t *testing.T, w *wine.Prefix) {
		worker := w.Build(t, "cmd/awf-worker")
		outside := testenv.Local(t)
		open := func(t *testing.T) envs.ExecutionEnv { return windowsWorker(t, w, worker) }
		t.Run("between systems", func(t *testing.T) { checkCopiesWithWindows(t, open(t)) })
		envtest.RunBeside(t, open, func(dir string) envs.ExecutionEnv { return outside.Scope(w.Path(dir)) })
	})
}

// windowsWorker starts a worker, and connects to it through its standard streams.
func windowsWorker(t *testing.T, w *wine.Prefix, program string) envs.ExecutionEnv {
	t.Helper()
	cmd := w.Command(context.Background(), program, "serve")
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cmd.Wait(); err != nil {
			t.Errorf("the worker ended with %v", err)
		}
	})
	return testenv.Connect(t, workerStreams{ReadCloser: out, WriteCloser: in})
}

type workerStreams struct {
	io.ReadCloser
	io.WriteCloser
}

func (s workerStreams) Close() error { return errors.Join(s.WriteCloser.Close(), s.ReadCloser.Close()) }
