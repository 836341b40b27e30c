package envtest_test

import (
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/envtest"
	"github.com/awf/awf/envs/internal/testenv"
)

// This is what a held connection is made of.
func TestWorkerInFrontOfARemote(t *testing.T) {
	t.Parallel()
	envtest.Run(t, func(t *testing.T) envs.ExecutionEnv { return testenv.Connect(t, testenv.Serve(t, testenv.Remote(t))) })
}
