// Package workerstest builds the worker once for all the tests of a package.
package workerstest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/awf/awf/internal/workerbin"
)

// goSettings have defaults that depend on HOME or XDG_CACHE_HOME.
var goSettings = []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOENV"}

// Setup, called from TestMain, builds the worker and sets this process's
// variables: AWF_WORKER names the worker, awf's cache is a scratch directory, and
// Go keeps its real caches.
func Setup() (cleanup func(), err error) {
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
	return workerbin.Compile(ctx, ".", worker, "test", runtime.GOOS, runtime.GOARCH)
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
