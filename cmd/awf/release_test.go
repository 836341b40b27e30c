package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func TestReleaseIsReproducibleAndNeedsNoGo(t *testing.T) {
	t.Parallel()
	testhost.SkipIfShort(t, "it builds a release twice")
	name := "awf-" + runtime.GOOS + "-" + runtime.GOARCH
	build := func() (archive, sums string) {
		clone := t.TempDir()
		copySource(t, "../..", clone)
		cmd := exec.CommandContext(t.Context(), "sh", clone+"/scripts/build", runtime.GOOS+"/"+runtime.GOARCH)
		cmd.Env = append(os.Environ(), "GOFLAGS=-trimpath",
			"CGO_ENABLED=0") // so that the build cache serves every clone
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("scripts/build: %v\n%s", err, output)
		}
		listed, err := os.ReadFile(clone + "/dist/SHA256SUMS")
		must(t, err)
		return clone + "/dist/" + name + ".tar.gz", string(listed)
	}
	archive, _ := build()
	content, err := os.ReadFile(archive)
	must(t, err)
	if _, again := build(); again != fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(content), name) {
		t.Errorf("another clone gave another archive: %s", again)
	}

	m := remoteMachine(t, testhost.InProcess(t, testhost.Options{}))
	m.command(t, "tar", "-xzf", archive).exits(0)
	unpacked := filepath.Join(m.dir, name)
	for _, file := range []string{"awf-worker", "awf.1", "completions/awf.zsh", "LICENSE", "THIRD_PARTY_LICENSES", "docs/cli.md"} {
		if info, err := os.Stat(filepath.Join(unpacked, file)); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty", file)
		}
	}
	onlySSH := t.TempDir()
	if ssh, err := exec.LookPath("ssh"); err == nil {
		must(t, os.Symlink(ssh, onlySSH+"/ssh"))
	}
	m.env = slices.DeleteFunc(m.env, func(v string) bool {
		return strings.HasPrefix(v, "AWF_WORKER=") || strings.HasPrefix(v, "AWF_ENGINE=")
	})
	m.env = append(m.env, "PATH="+onlySSH, "XDG_CACHE_HOME="+t.TempDir())
	m.command(t, unpacked+"/awf", "run", unpacked+"/examples/tour.star", "--env", m.target).exits(0)
	version, _ := m.command(t, unpacked+"/awf", "version").exits(0)
	if installed, _ := filepath.Glob(m.dir + "/.cache/awf/worker-" + strings.Fields(version)[3] + "-*"); len(installed) != 1 {
		t.Errorf("%q does not name the worker that was installed", version)
	}
}
