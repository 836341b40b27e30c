package awf_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/awf/awf"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/envtest"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/workerstest"
	"github.com/awf/awf/transport"
)

func TestMain(m *testing.M) {
	cleanup, err := workerstest.Setup()
	if err != nil {
		log.Fatal(err)
	}
	// These tests take the worker that users get: one built from the embedded source.
	// Under -short nothing is built, so those that need a worker skip.
	if !testing.Short() {
		if err := os.Unsetenv("AWF_WORKER"); err != nil {
			log.Fatal(err)
		}
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		cleanup()
		os.Exit(code)
	}))
}

func options(h *testhost.Host) awf.Options {
	return awf.Options{Transport: transport.Options{
		ConfigFile: h.ConfigFile,
		Identities: []string{h.IdentityFile},
		SSHOptions: h.SSHOptions(),
	}}
}

func open(t *testing.T, target string, opts awf.Options) envs.ExecutionEnv {
	t.Helper()
	env, err := awf.Open(t.Context(), target, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = env.Close() })
	return env
}

func run(t *testing.T, env envs.ExecutionEnv, script string) string {
	t.Helper()
	result, err := env.Exec(t.Context(), envs.Command{Script: script}, envs.ExecOptions{})
	if err != nil || !result.OK() {
		t.Fatalf("%s: %+v, %v", script, result, err)
	}
	return strings.TrimSpace(string(result.Stdout))
}

// contact connects, runs a command, and reports whether the worker was uploaded.
func contact(t *testing.T, h *testhost.Host, opts awf.Options) (uploaded bool) {
	t.Helper()
	logins, received := h.Logins(), h.BytesIn()
	env := open(t, h.Target(), opts)
	run(t, env, "true")
	if err := env.Close(); err != nil {
		t.Error(err)
	}
	if got := h.Logins() - logins; got != 1 {
		t.Errorf("took %d logins, want 1", got)
	}
	return h.BytesIn()-received > 64<<10
}

func TestConformance(t *testing.T) {
	workerstest.Need(t)
	testhost.Each(t, testhost.Options{}, func(t *testing.T, h *testhost.Host) {
		envtest.Run(t, func(t *testing.T) envs.ExecutionEnv { return open(t, h.Target(), options(h)) })
	})
}

func TestInstallsOnceAndRepairs(t *testing.T) {
	workerstest.Need(t)
	testhost.Each(t, testhost.Options{Config: []string{"MaxSessions 1"}}, func(t *testing.T, h *testhost.Host) {
		if !contact(t, h, options(h)) || contact(t, h, options(h)) {
			t.Fatal("want an upload on first contact and none on the second")
		}
		installed, _ := filepath.Glob(h.Home + "/.cache/awf/*")
		if len(installed) != 1 {
			t.Fatalf("installed %q, want one file", installed)
		}
		// The last worker may still be exiting, and a running file cannot be written.
		if err := errors.Join(os.Remove(installed[0]), os.WriteFile(installed[0], nil, 0o700)); err != nil {
			t.Fatal(err)
		}
		if !contact(t, h, options(h)) || contact(t, h, options(h)) {
			t.Fatal("want one upload after the damage")
		}
	})
}

func TestCallersWorkers(t *testing.T) {
	workerstest.Need(t)
	dir := t.TempDir()
	if _, err := awf.BuildWorker(t.Context(), dir, runtime.GOOS, runtime.GOARCH); err != nil {
		t.Fatal(err)
	}
	h := testhost.InProcess(t, testhost.Options{})
	var notices bytes.Buffer
	opts := options(h)
	opts.Workers = os.DirFS(dir)
	opts.Transport.Notices = &notices
	opts.Transport.RemoteDir = t.TempDir()
	contact(t, h, opts)
	if installed, _ := os.ReadDir(opts.Transport.RemoteDir); len(installed) != 1 || notices.Len() > 0 {
		t.Errorf("installed %v, with notices %q", installed, &notices)
	}
}

func TestBootstrapLeavesNoTrace(t *testing.T) {
	workerstest.Need(t)
	h := testhost.InProcess(t, testhost.Options{})
	env := open(t, h.Target(), options(h))
	if got, want := run(t, env, "umask"), run(t, open(t, "local", awf.Options{}), "umask"); got != want {
		t.Errorf("umask = %s, want %s", got, want)
	}
	if got := run(t, env, "env"); strings.Contains("\n"+got, "\nawf_") {
		t.Errorf("the script's variables leaked: %s", got)
	}
}

func TestStartingDirectory(t *testing.T) {
	workerstest.Need(t)
	h := testhost.InProcess(t, testhost.Options{})
	for _, tt := range []struct{ target, dir, want string }{
		{h.Target(), "", h.Home},
		{h.Target(), "a", h.Home + "/a"},
		{h.Target() + "/~/a", "", h.Home + "/a"},
		{h.Target() + "/srv", "a", "/srv/a"},
		{h.Target() + "/srv", "c:/x", "/srv/c:/x"},
		{h.Target() + "/srv", `\x`, `/srv/\x`},
		{"local", "/srv", "/srv"},
	} {
		opts := options(h)
		opts.Dir = tt.dir
		env := open(t, tt.target, opts)
		if got := env.Info().Dir; got != tt.want {
			t.Errorf("%s with Dir %q starts in %s, want %s", tt.target, tt.dir, got, tt.want)
		}
		if err := env.Close(); err != nil || !errors.Is(env.Err(), envs.ErrAborted) {
			t.Errorf("Close = %v, then Err = %v", err, env.Err())
		}
	}
}

func TestLostConnectionShowsTheWorkersLastWords(t *testing.T) {
	workerstest.Need(t)
	testhost.Each(t, testhost.Options{}, func(t *testing.T, h *testhost.Host) {
		env := open(t, h.Target(), options(h))
		_, err := env.Exec(t.Context(), envs.Command{Script: "kill -ABRT $PPID; cat"}, envs.ExecOptions{})
		if err == nil {
			<-env.Done()
			err = env.Err()
		}
		if !errors.Is(err, envs.ErrConnectionLost) || !strings.Contains(err.Error(), "goroutine") {
			t.Errorf("got %v, want a lost connection and the end of a stack trace", err)
		}
	})
}

func TestCloseNeedsNoAnswer(t *testing.T) {
	workerstest.Need(t)
	h := testhost.InProcess(t, testhost.Options{})
	env := open(t, h.Target(), options(h))
	h.Stall()
	if err := env.Close(); err != nil {
		t.Error(err)
	}
}

func TestRestrictedAccounts(t *testing.T) {
	for config, want := range map[string]string{
		"MaxSessions 0":              "refused a session",
		"ForceCommand internal-sftp": "only sftp",
		"ForceCommand echo hello":    "the host printed: hello",
	} {
		h := testhost.OpenSSH(t, testhost.Options{Config: []string{config}})
		_, err := awf.Open(t.Context(), h.Target(), options(h))
		name := fmt.Sprintf("%s@%s: ", h.User, h.Addr)
		if err == nil || !strings.HasPrefix(err.Error(), name) || !strings.Contains(err.Error(), want) ||
			hint.Of(err) == "" {
			t.Errorf("with %s: %v (hint %q), want %q", config, err, hint.Of(err), name+want)
		}
	}
}

func TestTasksOnLocalUseTheCachedWorker(t *testing.T) {
	workerstest.Need(t)
	t.Setenv("AWF_STATE_DIR", t.TempDir())
	spec := envs.TaskSpec{Label: "hello", Command: envs.Command{Script: "echo hello"}}
	got, err := envs.RunTask(t.Context(), open(t, "local", awf.Options{}), spec, time.Minute)
	if string(got.Output) != "hello\n" {
		t.Errorf("got %+v, %v", got, err)
	}
}
