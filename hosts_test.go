package awf_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/awf/awf"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/envtest"
	"github.com/awf/awf/internal/testkit/expect"
	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/workerstest"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

var must = expect.NoError

func writeScript(t *testing.T, path, script string) string {
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	return path
}

func TestLoginShellsWithNoisyStartUpFiles(t *testing.T) {
	for shell, startUp := range map[string]string{
		"bash": ".bashrc", "dash": "", "zsh": ".zshenv", "fish": ".config/fish/config.fish", "tcsh": ".tcshrc",
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			home := filepath.Join(testhost.ShortDir(t), `it's "a" $home! é *`)
			must(t, os.MkdirAll(home+"/.config/fish", 0o700))
			h := testhost.OpenSSH(t, testhost.Options{
				Shell: testhost.Need(t, shell), Home: home, Env: []string{"LANG=C.UTF-8", "TMPDIR=" + t.TempDir()},
			})
			if startUp != "" {
				writeScript(t, filepath.Join(home, startUp),
					`sh -c 'head -c 3000000 /dev/urandom; head -c 3000000 /dev/urandom >&2; printf unfinished'`)
			}
			env := open(t, h.Target(), options(h))
			if workers, err := envs.List(t.Context(), env, ".cache/awf"); len(workers) != 1 || env.Info().Dir != home {
				t.Errorf("in %s: %v, %v", env.Info().Dir, workers, err)
			}
		})
	}
}

func TestHomesThatCannotHoldTheWorker(t *testing.T) {
	for flags, reason := range map[string]string{"ro": "Read-only", "noexec": "noexec", "size=64k": "No space"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			tmp := t.TempDir()
			shell := writeScript(t, t.TempDir()+"/shell",
				"exec "+testhost.Unshare(t)+` sh -c 'mount -t tmpfs -o `+flags+` home "$HOME" && exec sh "$@"' sh "$@"`)
			h := testhost.OpenSSH(t, testhost.Options{Shell: shell, Env: []string{"TMPDIR=" + tmp}})
			var notices strings.Builder
			opts := options(h)
			opts.Transport.Notices = &notices
			if !contact(t, h, opts) || contact(t, h, opts) || !strings.Contains(notices.String(), reason) {
				t.Errorf("want one upload, and a notice with %q: %s", reason, &notices)
			}
			if workers, _ := filepath.Glob(tmp + "/awf-*/worker-*"); len(workers) != 1 {
				t.Errorf("the temporary directory holds %q", workers)
			}
		})
	}
}

func TestTwoHostsShareAHome(t *testing.T) {
	t.Parallel()
	// To uname this is another machine, though the same worker runs on it.
	bin := t.TempDir()
	writeScript(t, bin+"/uname", testhost.Need(t, "uname")+` "$@" | sed 's/x86_64/amd64/; s/aarch64/arm64/'`)
	first := testhost.OpenSSH(t, testhost.Options{})
	second := testhost.OpenSSH(t,
		testhost.Options{Home: first.Home, Env: []string{"PATH=" + bin + ":" + os.Getenv("PATH")}})
	var contacts sync.WaitGroup
	for _, h := range []*testhost.Host{first, second, first, second, first, second, first, second} {
		contacts.Go(func() {
			if env, err := awf.Open(t.Context(), h.Target(), options(h)); err != nil {
				t.Error(err)
			} else {
				env.Close()
			}
		})
	}
	contacts.Wait()
	files, _ := os.ReadDir(first.Home + "/.cache/awf")
	if len(files) != 2 || contact(t, first, options(first)) || contact(t, second, options(second)) {
		t.Errorf("the cache holds %v, or a worker was uploaded again", files)
	}
}

// anotherBuild is the same workers under another name.
type anotherBuild struct{ transport.Workers }

func (anotherBuild) Build() string { return "0123456789abcdef" }

func TestCutUploadThenANewBuildBesideARunningOne(t *testing.T) {
	t.Parallel()
	h := testhost.OpenSSH(t, testhost.Options{})
	old := open(t, h.Target(), options(h))
	workers, err := awf.Workers(options(h))
	must(t, err)
	target, err := transport.ParseTarget(h.Target())
	must(t, err)
	run(t, old, "touch -a -t 200001010000 .cache/awf/worker-*") // long unused, but running

	other := testhost.OpenSSH(t, testhost.Options{Home: h.Home})
	target.Port = other.Port
	cut := sync.OnceFunc(other.Cut)
	_, err = transport.Install(t.Context(), target, anotherBuild{workers}, options(other).Transport,
		transport.InstallOptions{
			Method: transport.InstallByStdin, Progress: func(int64, int64) { cut() },
		})
	if err == nil {
		t.Fatal("an upload that was cut succeeded")
	}
	conn, err := transport.Dial(t.Context(), target, anotherBuild{workers}, options(other).Transport)
	must(t, err)
	_, err = conn.Read(make([]byte, 1))
	must(t, err)
	conn.Close()
	if got := run(t, old, "ls .cache/awf | grep -c ^worker-"); got != "2" {
		t.Errorf("%s workers are installed", got)
	}
}

func TestSilenceAfterTheLoginIsBounded(t *testing.T) {
	t.Parallel()
	h := testhost.OpenSSH(t, testhost.Options{Shell: writeScript(t, t.TempDir()+"/shell", "read -r _")})
	opts := options(h)
	opts.Transport.SSHOptions = append(opts.Transport.SSHOptions, "ConnectTimeout=1")
	_, err := awf.Open(t.Context(), h.Target(), opts)
	if err == nil || !strings.Contains(err.Error(), "15s waiting for the login shell") {
		t.Errorf("got %v", err)
	}
}

func TestDropbear(t *testing.T) {
	t.Parallel()
	h := testhost.Dropbear(t)
	envtest.Run(t, func(t *testing.T) envs.ExecutionEnv { return open(t, h.Target(), options(h)) })
}

func TestBareBusyboxRoot(t *testing.T) {
	t.Parallel()
	workerstest.Need(t)
	root, busybox := t.TempDir(), testhost.Need(t, "busybox")
	setUp := `mkdir bin dev tmp && cp "$0" bin/ && ` +
		`for a in $("$0" --list); do [ $a = busybox ] || ln -s busybox bin/$a; done; touch dev/null`
	cmd := exec.Command("sh", "-c", setUp, busybox)
	cmd.Dir = root
	must(t, cmd.Run())
	chroot := testhost.Need(t, "chroot")
	enter := `mount --bind /dev/null "$0/dev/null" && exec env -i PATH=/bin ` + chroot + ` "$0" "$@"`
	via := testhost.Unshare(t) + " " + text.Quote("sh", "-c", enter, root)
	env := open(t, "bare", awf.Options{Transport: transport.Options{Via: via}})
	must(t, envs.WriteFile(t.Context(), env, "/tmp/file", []byte("content")))
	if got := run(t, env, "cat /tmp/file; ls /"); got != "contentbin\ndev\ntmp" {
		t.Errorf("got %q", got)
	}
	// Even without /proc, a command can be stopped.
	ctx, cancel := context.WithCancel(t.Context())
	_, err := env.Exec(ctx, envs.Command{Script: "echo started; sleep 600"},
		envs.ExecOptions{OnOutput: func(envs.Stream, []byte) error {
			cancel()
			return nil
		}})
	cancel()
	if envs.KindOf(err) != envs.ErrAborted || strings.Contains(err.Error(), "cannot be stopped") {
		t.Errorf("got %v", err)
	}
}

func TestARM64WorkerUnderQEMU(t *testing.T) {
	t.Parallel()
	workerstest.Need(t)
	qemu, dir := testhost.Need(t, "qemu-aarch64-static"), t.TempDir()
	packed, err := awf.BuildWorker(t.Context(), dir, "linux", "arm64")
	must(t, err)
	file, err := os.Open(packed)
	must(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	must(t, err)
	executable, err := io.ReadAll(unpacked)
	must(t, err)
	must(t, os.WriteFile(dir+"/worker", executable, 0o700))

	h := testhost.OpenSSH(t, testhost.Options{})
	opts := options(h)
	// With glib's own allocator, a child that qemu forks now and then hangs on an inherited lock.
	opts.Transport.WorkerPath = writeScript(t, dir+"/emulated",
		fmt.Sprintf(`G_SLICE=always-malloc exec %s -0 "$0" %s/worker "$@"`, qemu, dir))
	envtest.Run(t, func(t *testing.T) envs.ExecutionEnv {
		env := open(t, h.Target(), opts)
		if env.Info().Arch != "arm64" {
			t.Errorf("the worker is for %s", env.Info().Arch)
		}
		return env
	})
}
