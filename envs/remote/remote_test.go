package remote_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/envs/remote"
	"github.com/awf/awf/internal/testkit/expect"
)

func TestMain(m *testing.M) {
	testenv.BeHelper()
	goleak.VerifyTestMain(m)
}

var (
	must       = expect.NoError
	eventually = expect.Eventually
)

func TestLostConnection(t *testing.T) {
	far := testenv.Local(t)
	link := testenv.Serve(t, far)
	env, err := remote.New(t.Context(), link, remote.Options{Diagnostics: func() string {
		return "forgotten" + strings.Repeat(".", 4<<10) + "last \x1b[2Jwords\n"
	}})
	must(t, err)
	defer env.Close()
	must(t, envs.WriteFile(t.Context(), env, "file", []byte("old")))
	process, err := env.Start(t.Context(), envs.Command{Script: "echo $$; exec sleep 600"}, envs.StartOptions{})
	must(t, err)
	line, err := bufio.NewReader(process.Stdout()).ReadString('\n')
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	must(t, err)

	content, more := io.Pipe()
	go func() {
		_, _ = more.Write(make([]byte, 4<<20))
		link.Close()
		more.Close()
	}()
	writeErr := env.Write(t.Context(), "file", content, envs.WriteOptions{})
	<-env.Done()
	exit, waitErr := process.Wait()
	_, readErr := io.ReadAll(process.Stdout())
	_, statErr := env.Scope("sub").Stat(t.Context(), ".", envs.StatOptions{})
	for _, err := range []error{writeErr, waitErr, readErr, statErr, env.Err()} {
		if envs.KindOf(err) != envs.ErrConnectionLost || errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) {
			t.Fatalf("got %v, want only a lost connection", err)
		}
		s := err.Error()
		if !strings.Contains(s, "may or may not") || !strings.Contains(s, `last \x1b[2Jwords`) ||
			strings.Contains(s, "forgotten") {
			t.Errorf("unhelpful: %s", s)
		}
	}
	if exit.Code != -1 {
		t.Errorf("the exit is %+v, want unknown", exit)
	}
	eventually(t, "the command was stopped", func() bool {
		process, err := os.FindProcess(pid)
		if err != nil {
			return true
		}
		defer func() { _ = process.Release() }()
		return process.Signal(syscall.Signal(0)) != nil
	})
	eventually(t, "the draft was removed", func() bool {
		entries, _ := envs.List(t.Context(), far, ".")
		return len(entries) == 1
	})
	if got, _ := envs.ReadText(t.Context(), far, "file"); got != "old" {
		t.Errorf("the file holds %.20q", got)
	}
}

func TestStartsAtHome(t *testing.T) {
	info := testenv.Connect(t, testenv.Serve(t, testenv.Local(t).Scope("/"))).Info()
	if info.Dir != info.Home {
		t.Errorf("starts in %s, not in %s", info.Dir, info.Home)
	}
}

type panicking struct{ envs.ExecutionEnv }

func (p panicking) Scope(dir string) envs.ExecutionEnv { return panicking{p.ExecutionEnv.Scope(dir)} }

func (panicking) Mkdir(context.Context, string, envs.MkdirOptions) error { panic("oops") }

func TestPanicFailsOneCall(t *testing.T) {
	env := testenv.Connect(t, testenv.Serve(t, panicking{testenv.Local(t)}))
	err := env.Mkdir(t.Context(), "dir", envs.MkdirOptions{})
	if envs.KindOf(err) != envs.ErrUnknown || !strings.Contains(err.Error(), "oops") {
		t.Errorf("got %v", err)
	}
	must(t, envs.WriteFile(t.Context(), env, "file", nil))
}

func TestOversizedRequestFailsAlone(t *testing.T) {
	env := testenv.Remote(t)
	for _, cmd := range []envs.Command{{Script: strings.Repeat("x", 5<<20)}, {Argv: make([]string, 1<<18+1)}} {
		if _, err := env.Exec(t.Context(), cmd, envs.ExecOptions{}); envs.KindOf(err) != envs.ErrTooLarge {
			t.Errorf("got %v", err)
		}
	}
	must(t, envs.WriteFile(t.Context(), env, "file", nil))
}

func TestResultThatHasArrivedSurvivesALoss(t *testing.T) {
	link := testenv.Serve(t, testenv.Local(t))
	env := testenv.Connect(t, link)
	process, err := env.Start(t.Context(), envs.Command{Script: "echo important; exit 3"}, envs.StartOptions{})
	must(t, err)
	// The worker forgets the process just before it replies.
	eventually(t, "the reply was sent", func() bool { return process.Signal(t.Context(), "BOGUS") == nil })
	for range 20 {
		must(t, envs.WriteFile(t.Context(), env, "later", nil))
	}
	link.Close()
	<-env.Done()
	output, err := io.ReadAll(process.Stdout())
	must(t, err)
	if exit, err := process.Wait(); string(output) != "important\n" || exit.Code != 3 || err != nil {
		t.Errorf("got %q, %+v, %v", output, exit, err)
	}
}
