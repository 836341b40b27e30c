//go:build unix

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
	platforms := []string{runtime.GOOS + "/" + runtime.GOARCH}
	if _, err := exec.LookPath(qemuARM64); err == nil && platforms[0] == "linux/amd64" {
		platforms = append(platforms, "linux/arm64")
	}
	build := func() (archive, sums string) {
		clone := t.TempDir()
		copySource(t, "../..", clone)
		cmd := exec.CommandContext(t.Context(), "sh", append([]string{clone + "/scripts/build"}, platforms...)...)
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
	if _, again := build(); !strings.Contains(again, fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(content), name)) {
		t.Errorf("another clone gave another archive: %s", again)
	}

	m := remoteMachine(t, testhost.InProcess(t, testhost.Options{Env: []string{"PATH=" + pathWithoutGo(t)}}))
	m.command(t, "tar", "-xzf", archive).exits(0)
	unpacked := filepath.Join(m.dir, name)
	for _, file := range []string{
		"awf-worker", "awf.1", "completions/awf.zsh", "LICENSE", "THIRD_PARTY_LICENSES", "docs/cli.md",
	} {
		if info, err := os.Stat(filepath.Join(unpacked, file)); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty", file)
		}
	}
	m.forgetGo(t)
	m.command(t, unpacked+"/awf", "run", unpacked+"/examples/tour.star", "--env", m.target).exits(0)
	version, _ := m.command(t, unpacked+"/awf", "version").exits(0)
	installed, _ := filepath.Glob(m.dir + "/.cache/awf/worker-" + strings.Fields(version)[3] + "-*")
	if len(installed) != 1 {
		t.Errorf("%q does not name the worker that was installed", version)
	}

	t.Run("on", func(t *testing.T) { checkRunOn(t, m, unpacked+"/awf", runtime.GOARCH) })
	t.Run("on arm64", func(t *testing.T) {
		if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
			t.Skip("only linux/amd64 emulates the host")
		}
		emulated := remoteMachine(t, emulatedARM64Host(t))
		emulated.forgetGo(t)
		checkRunOn(t, emulated, unpacked+"/awf", "arm64")
	})
}

// forgetGo leaves the user with ssh alone in PATH, an empty cache, and no programs to install but a release's.
func (m *machine) forgetGo(t *testing.T) {
	onlySSH := t.TempDir()
	if ssh, err := exec.LookPath("ssh"); err == nil {
		must(t, os.Symlink(ssh, onlySSH+"/ssh"))
	}
	m.env = slices.DeleteFunc(m.env, func(v string) bool {
		return strings.HasPrefix(v, "AWF_WORKER=") || strings.HasPrefix(v, "AWF_ENGINE=")
	})
	m.env = append(m.env, "PATH="+onlySSH, "XDG_CACHE_HOME="+t.TempDir())
}

// pathWithoutGo returns a PATH with the system's programs, except for Go.
func pathWithoutGo(t *testing.T) string {
	dir := testhost.ShortDir(t)
	for _, system := range []string{"/usr/bin", "/bin"} {
		programs, _ := filepath.Glob(system + "/*")
		for _, program := range programs {
			if name := filepath.Base(program); name != "go" {
				_ = os.Symlink(program, filepath.Join(dir, name)) // Both directories may have it.
			}
		}
	}
	return dir
}

// checkRunOn starts a run on m's host, whose engine has to install a worker for arch on a further target.
func checkRunOn(t *testing.T, m *machine, awf, arch string) {
	user := laptop(t, m)
	const workflow = `def main(wf):
    further = wf.open("further", via = "env -u XDG_CACHE_HOME HOME=" + wf.args[0])
    further.exec("true")
    return "done"
`
	must(t, os.WriteFile(user.dir+"/further.star", []byte(workflow), 0o600))
	further := testhost.ShortDir(t)
	user.command(t, awf, "run", "further.star", "--on", m.target, "--", further).exits(0)
	stdout, _ := user.command(t, awf, "wait", "further/").exits(0)
	wantAll(t, stdout, `"done"`)
	for _, pattern := range []string{m.dir + "/.cache/awf/awf-*-" + arch + "-*", further + "/.cache/awf/worker-*"} {
		if found, _ := filepath.Glob(pattern); len(found) != 1 {
			t.Errorf("%s matches %q", pattern, found)
		}
	}
}

const qemuARM64 = "qemu-aarch64-static"

// emulatedARM64Host starts an sshd whose sessions take the machine for an arm64, and can run its programs.
// Each session registers qemu in a namespace of its own, so the machine's own table is left alone.
func emulatedARM64Host(t *testing.T) *testhost.Host {
	qemu, unshare := testhost.Need(t, qemuARM64), testhost.Unshare(t)
	const mount = "mount -t binfmt_misc none /proc/sys/fs/binfmt_misc"
	if output, err := exec.CommandContext(t.Context(), "sh", "-c", unshare+" "+mount).CombinedOutput(); err != nil {
		t.Skipf("a namespace cannot have its own binfmt_misc, which needs Linux 6.7: %s", output)
	}

	dir := testhost.ShortDir(t)
	// An ELF file holds its machine's number at offset 18. With glib's own allocator, qemu now and then hangs.
	session := mount + `
printf %s ':arm64:M:18:\xb7\x00::` + qemu + `:F' > /proc/sys/fs/binfmt_misc/register
G_SLICE=always-malloc PATH=` + dir + ":" + pathWithoutGo(t) + ` exec sh -c "$SSH_ORIGINAL_COMMAND"`
	must(t, os.WriteFile(dir+"/session", []byte(session), 0o600))
	must(t, os.WriteFile(dir+"/uname", []byte("#!/bin/sh\necho Linux aarch64\n"), 0o700))
	return testhost.OpenSSH(t,
		testhost.Options{Config: []string{"ForceCommand " + unshare + " sh -e " + dir + "/session"}})
}
