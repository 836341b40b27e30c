package envtest_test

import (
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/envtest"
	"github.com/awf/awf/envs/internal/testenv"
)

// A held connection is a worker that serves a remote environment.
func TestWorkerInFrontOfARemote(t *testing.T) {
	if testing.Short() {
		t.Skip("-short checks conformance only locally and over pipes")
	}
	t.Parallel()
	envtest.Run(t, func(t *testing.T) envs.ExecutionEnv {
		return testenv.Connect(t, testenv.Serve(t, testenv.Remote(t)))
	})
}
