//go:build unix

package helper_test

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/awf/awf/cmd/internal/helper"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/remote"
	"github.com/awf/awf/internal/testkit/workerstest"
)

func TestMain(m *testing.M) {
	cleanup, err := workerstest.Setup()
	if err != nil {
		log.Fatal(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		cleanup()
		os.Exit(code)
	}))
}

func TestMainLeavesOtherCommandsAlone(t *testing.T) {
	for _, args := range [][]string{nil, {"serve"}, {"install", "a", "b", "c"}, {"exec", "helper:serve"}} {
		if _, handled := helper.Main(args); handled {
			t.Errorf("Main(%q) was handled", args)
		}
	}
	if code, handled := helper.Main([]string{"helper:check", "/nowhere"}); code != 1 || !handled {
		t.Errorf("checking a missing file = %d, %v; want 1, true", code, handled)
	}
}

type pipes struct{ r, w *os.File }

func (p pipes) Read(b []byte) (int, error)  { return p.r.Read(b) }
func (p pipes) Write(b []byte) (int, error) { return p.w.Write(b) }
func (p pipes) Close() error                { return errors.Join(p.r.Close(), p.w.Close()) }

func TestServeStopsItsCommands(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a worker to be built")
	}
	for name, end := range map[string]func(*os.Process, pipes) error{
		"TERM":        func(p *os.Process, _ pipes) error { return p.Signal(syscall.SIGTERM) },
		"HUP":         func(p *os.Process, _ pipes) error { return p.Signal(syscall.SIGHUP) },
		"INT":         func(p *os.Process, _ pipes) error { return p.Signal(syscall.SIGINT) },
		"lost client": func(_ *os.Process, conn pipes) error { return conn.r.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			worker := exec.CommandContext(t.Context(), workerstest.Path(), "serve")
			conn := start(t, worker)
			env, err := remote.New(t.Context(), conn, remote.Options{ID: "ssh:test"})
			if err != nil {
				t.Fatal(err)
			}
			defer env.Close()
			stopped := t.TempDir() + "/stopped"
			process, err := env.Start(t.Context(), envs.Command{
				Argv: []string{
					"sh", "-c", `trap ': >"$0"; exit' TERM; echo; while :; do sleep 1 & wait; done`, stopped,
				},
			}, envs.StartOptions{})
			if err != nil {
				t.Fatal(err)
			}
			if _, err := process.Stdout().Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}

			if err := end(worker.Process, conn); err != nil {
				t.Fatal(err)
			}
			_ = worker.Wait()
			if _, err := os.Stat(stopped); err != nil || !worker.ProcessState.Exited() {
				t.Errorf("the worker ended with %v; its command's trace: %v", worker.ProcessState, err)
			}
		})
	}
}

func start(t *testing.T, cmd *exec.Cmd) pipes {
	t.Helper()
	stdin, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	r, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdout.Close()
	cmd.Stdin, cmd.Stdout = stdin, stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return pipes{r, w}
}
