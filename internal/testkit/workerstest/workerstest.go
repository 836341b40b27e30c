// Package workerstest builds the worker once for all the tests of a package.
package workerstest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/awf/awf/internal/workerbin"
)

// goSettings have defaults that depend on HOME or XDG_CACHE_HOME.
var goSettings = []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOENV"}

// placeholder takes the worker's place under -short. It only explains itself.
const placeholder = `#!/bin/sh
echo "-short builds no worker: this test must call workerstest.Need" >&2
exit 1
`

// Setup, called from TestMain, builds the worker and sets this process's
// variables: AWF_WORKER names the worker, awf's cache is a scratch directory, and
// Go keeps its real caches.
//
// Under -short it builds nothing, and AWF_WORKER names a file that fails when it
// is run. A test that runs the worker calls [Need].
func Setup() (cleanup func(), err error) {
	flag.Parse() // testing.Short needs it, and m.Run has not done it yet
	dir, err := os.MkdirTemp("", "awf-workerstest-")
	if err != nil {
		return nil, err
	}
	cleanup = func() { _ = os.RemoveAll(dir) }
	if err := setup(dir); err != nil {
		cleanup()
		return nil, err
	}
	return cleanup, nil
}

func setup(dir string) error {
	ctx := context.Background()
	printed, err := exec.CommandContext(ctx, "go", append([]string{"env"}, goSettings...)...).Output()
	if err != nil {
		return fmt.Errorf("go env: %w", err)
	}
	worker := filepath.Join(dir, "awf-worker")
	variables := map[string]string{"AWF_WORKER": worker, "XDG_CACHE_HOME": dir}
	for i, value := range strings.SplitN(strings.TrimSuffix(string(printed), "\n"), "\n", len(goSettings)) {
		variables[goSettings[i]] = value
	}
	for name, value := range variables {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	if testing.Short() {
		return os.WriteFile(worker, []byte(placeholder), 0o700)
	}
	return workerbin.Compile(ctx, ".", worker, "test", runtime.GOOS, runtime.GOARCH)
}

// Need returns the worker that [Setup] built. Under -short it skips the test.
func Need(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped by -short: it needs a built worker")
	}
	return Path()
}

// Path returns the worker that [Setup] built.
func Path() string { return os.Getenv("AWF_WORKER") }

// Env returns the variables that [Setup] set, as "NAME=value", for a command
// that does not inherit them.
func Env() []string {
	var env []string
	for _, name := range append([]string{"AWF_WORKER", "XDG_CACHE_HOME"}, goSettings...) {
		env = append(env, name+"="+os.Getenv(name))
	}
	return env
}
