//go:build unix

package envtest_test

import (
	"flag"
	"runtime"
	"strconv"
	"testing"

	"go.uber.org/goleak"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/envtest"
	"github.com/awf/awf/envs/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.BeHelper()
	// The cases mostly wait, so more can run at once than there are cores. The command line overrides this.
	err := flag.Set("test.parallel", strconv.Itoa(max(8, runtime.GOMAXPROCS(0))))
	if err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

func TestLocal(t *testing.T) {
	t.Parallel()
	envtest.Run(t, func(t *testing.T) envs.ExecutionEnv { return testenv.Local(t) })
}

func TestWorkerOverPipes(t *testing.T) {
	t.Parallel()
	envtest.Run(t, func(t *testing.T) envs.ExecutionEnv { return testenv.Remote(t) })
}

// Root gets past every permission, so it runs this worker as nobody.
func TestUnprivilegedWorkerProcess(t *testing.T) {
	if testing.Short() {
		t.Skip("-short checks conformance only locally and over pipes")
	}
	t.Parallel()
	envtest.Run(t, func(t *testing.T) envs.ExecutionEnv {
		env, _ := workerProcess(t, unprivileged(t))
		return env
	})
}
