package workerbin

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/text"
)

const module = "github.com/awf/awf"

// buildSettings override what the user has set for other projects, leaving the
// caches, the proxy and the toolchain as they are. An empty value would not
// override "go env -w".
var buildSettings = []string{
	"CGO_ENABLED=0",
	"GO111MODULE=on",
	"GOFLAGS=-mod=readonly",
	"GOWORK=off",
	"GOEXPERIMENT=,",
	"GOFIPS140=off",
	"GOAMD64=v1",
	"GOARM=6",
	"GOARM64=v8.0",
}

// compileSource builds a program from an embedded copy of the module.
func compileSource(ctx context.Context, source fs.FS, k key) ([]byte, error) {
	dir, err := os.MkdirTemp("", "awf-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := extract(source, dir); err != nil {
		return nil, err
	}
	output := filepath.Join(dir, "program")
	if err := compile(ctx, dir, output, k); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

// GoBuild prepares a "go build" whose result is static, and depends on no path or
// setting of this machine.
func GoBuild(ctx context.Context, goos, goarch string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", append([]string{"build", "-trimpath"}, args...)...)
	cmd.Env = slices.Concat(os.Environ(), buildSettings, []string{"GOOS=" + goos, "GOARCH=" + goarch})
	return cmd
}

// Compile builds a stripped worker from the module that dir is in.
func Compile(ctx context.Context, dir, output, build, goos, goarch string) error {
	return compile(ctx, dir, output, key{build: build, goos: goos, goarch: goarch})
}

func compile(ctx context.Context, dir, output string, k key) error {
	args := []string{
		"-ldflags=-s -w -X " + module + "/cmd/internal/helper.build=" + k.build, module + "/cmd/awf-worker",
	}
	ways := otherWays
	if k.awf {
		args = append(AwfFlags(k.build), module+"/cmd/awf")
		ways = "or use a release of awf"
	}
	cmd := GoBuild(ctx, k.goos, k.goarch, append([]string{"-buildvcs=false", "-o", output}, args...)...)
	cmd.Dir = dir
	// A go command that is killed leaves its work directory behind. Beside the
	// output, the caller's cleanup removes it.
	cmd.Env = append(cmd.Env, "GOTMPDIR="+filepath.Dir(output))
	stdout, stderr, err := proc.Output(cmd)
	printed := slices.Concat(stdout, stderr)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case len(printed) > 0:
		err = fmt.Errorf("%w: %s", err, text.Escape(strings.TrimSpace(string(printed))))
	}
	return hint.With(fmt.Errorf("cannot build %s for %s/%s: %w", k.what(), k.goos, k.goarch, err),
		"building needs Go 1.26 and its module cache or proxy; %s", ways)
}

// otherWays ends the hint of an error about building a worker.
const otherWays = "or use a release of awf, or set AWF_WORKER to an awf-worker built for that platform"
