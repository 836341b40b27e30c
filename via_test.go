package awf_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/awf/awf"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/transport"
)

// viaOn returns options that run command on h.
func viaOn(h *testhost.Host, command string) awf.Options {
	opts := options(h)
	opts.Transport.Via = command
	opts.Transport.ViaOn = h.Target()
	return opts
}

func TestViaOnSharesOneLoginAndEndsItsCommands(t *testing.T) {
	t.Parallel()
	h := testhost.OpenSSH(t, testhost.Options{})
	ended := t.TempDir()
	script := writeScript(t, t.TempDir()+"/via", `export NAME=$1 STARTER=$PPID; shift; "$@"; touch `+ended+`/$NAME`)
	opts := viaOn(h, script+" %h")
	opts.Resume = time.Minute
	opts.Transport.SSH = transport.ClientNative
	opts.Transport.Pool = new(transport.Pool)
	defer opts.Transport.Pool.Close()

	var starters sync.Map
	use := func(name string) {
		env, err := awf.Open(t.Context(), name, opts)
		if err != nil {
			t.Error(err)
			return
		}
		info := env.Info()
		if info.Getenv("NAME") != name || info.Getenv("SSH_CONNECTION") == "" {
			t.Errorf("%s has the variables %q", name, info.Env)
		}
		starters.Store(info.Getenv("STARTER"), name)
		if result, err := env.Exec(t.Context(), envs.Command{Script: "exit 7"}, envs.ExecOptions{}); result.Code != 7 {
			t.Errorf("%s: %+v, %v", name, result, err)
		}
		env.Close()
	}
	var together sync.WaitGroup
	for _, name := range []string{"a", "b", "c"} {
		together.Go(func() { use(name) })
	}
	together.Wait()
	use("later")

	logins := 0
	for range starters.Range {
		logins++
	}
	if files, _ := os.ReadDir(ended); logins != 1 || len(files) != 4 {
		t.Errorf("there were %d logins, and %d of 4 commands ended in order", logins, len(files))
	}
}

func TestViaOnLogsInAgainAfterItsMachineIsLost(t *testing.T) {
	t.Parallel()
	h := testhost.OpenSSH(t, testhost.Options{})
	opts := viaOn(h, writeScript(t, t.TempDir()+"/via", `STARTER=$PPID exec "$@"`))
	opts.Transport.Pool = new(transport.Pool)
	defer opts.Transport.Pool.Close()

	logins := 0
	opts.OpenViaOn = func(ctx context.Context, target string, opts awf.Options) (envs.ExecutionEnv, error) {
		logins++
		return awf.Open(ctx, target, opts)
	}

	first := open(t, "app", opts)
	_, _ = first.Exec(t.Context(), envs.Command{Script: "kill -KILL $STARTER; sleep 60"}, envs.ExecOptions{})
	<-first.Done()
	open(t, "app", opts)
	if logins != 2 {
		t.Errorf("there were %d logins, want 2", logins)
	}
}

func TestViaOnInstallsAWorkerWhereTheTargetWantsIt(t *testing.T) {
	t.Parallel()
	opts := viaOn(testhost.OpenSSH(t, testhost.Options{}), "env")
	opts.Transport.RemoteDir = t.TempDir()
	workers, err := awf.Workers(opts)
	must(t, err)
	done, err := transport.Install(t.Context(), transport.Target{Host: "app"}, workers, opts.Transport,
		transport.InstallOptions{Method: transport.InstallByStdin})
	must(t, err)
	if filepath.Dir(done.Path) != opts.Transport.RemoteDir || done.Method == "" {
		t.Errorf("got %+v", done)
	}
}

func TestMistakesWithViaGetHints(t *testing.T) {
	t.Parallel()
	h := testhost.OpenSSH(t, testhost.Options{})
	bin := t.TempDir()
	twice := writeScript(t, bin+"/twice", `"$@" </dev/null | grep " host "; exec "$@"`)
	ssh := writeScript(t, bin+"/ssh", `shift; exec sh -c "exit 2; $*"`)
	for name, c := range map[string]struct{ via, on, hint string }{
		"no command":      {on: h.Target(), hint: "--via 'docker exec -i %h'"},
		"missing program": {via: "no-such-program", on: h.Target(), hint: "full path"},
		"two copies":      {via: "env HOME=" + t.TempDir() + " " + twice, hint: "--ntasks=1"},
		"ssh":             {via: ssh + " host", hint: "--via-on"},
	} {
		opts := viaOn(h, c.via)
		opts.Transport.ViaOn = c.on
		if _, err := awf.Open(t.Context(), "app", opts); !strings.Contains(hint.Of(err), c.hint) {
			t.Errorf("%s: %v, with the hint %q", name, err, hint.Of(err))
		}
	}
}

func TestWarningsAboutJumpHostsAndTasksInSlurmJobs(t *testing.T) {
	t.Parallel()
	var notices strings.Builder
	opts := viaOn(testhost.OpenSSH(t, testhost.Options{}), "")
	opts.Transport.Via = "env SLURM_JOB_ID=42 SLURMD_NODENAME=node1 XDG_STATE_HOME= HOME=" + testhost.ShortDir(t)
	opts.Transport.ViaOn = ""
	opts.Transport.Jump = "bastion"
	opts.Transport.Notices = &notices
	env := open(t, "gpu", opts)
	if !strings.Contains(notices.String(), "--via-on") {
		t.Errorf("the notices are %q", &notices)
	}

	task, err := env.StartTask(t.Context(),
		envs.TaskSpec{Label: "job", Owner: "test", Command: envs.Command{Script: "true"}})
	must(t, err)
	if !strings.Contains(task.Warning, "job 42") || !strings.Contains(task.Warning, "login node") {
		t.Errorf("the warning is %q", task.Warning)
	}
	_, err = env.TaskOutput(t.Context(), task.ID, envs.TaskOutputOptions{Wait: time.Minute})
	must(t, err)
}
