//go:build unix

package tasks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/awf/awf/envs"
)

func shortenAnswerLimit(t *testing.T, limit time.Duration) (restore func()) {
	usual := answerLimit
	answerLimit = limit
	restore = func() { answerLimit = usual }
	t.Cleanup(restore)
	return restore
}

// suspend stops a task's supervisor, and returns once it has stopped.
func suspend(t *testing.T, dir taskDir) (resume func()) {
	pids := processes("helper:supervise\x00" + string(dir))
	if len(pids) == 0 {
		t.Skip("there is no /proc")
	}
	resume = func() { _ = syscall.Kill(pids[0], syscall.SIGCONT) }
	t.Cleanup(resume)
	must(t, syscall.Kill(pids[0], syscall.SIGSTOP))
	for {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pids[0]))
		must(t, err)
		if strings.Contains(string(status), "(stopped)") {
			return resume
		}
		time.Sleep(time.Millisecond)
	}
}

func startCleanly(t *testing.T, s Store, script string) envs.Task {
	task, err := start(t, s, script)
	must(t, err)
	t.Cleanup(func() {
		_, err := s.Stop(context.Background(), task.ID)
		must(t, err)
	})
	return task
}

func TestRequestsToASuspendedSupervisorGiveUp(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for several probes")
	}
	s := Store{dir: t.TempDir()}
	task := startCleanly(t, s, "cat")
	restore := shortenAnswerLimit(t, 50*time.Millisecond)
	resume := suspend(t, s.task(task.ID))

	_, stopErr := s.Stop(t.Context(), task.ID)
	for name, err := range map[string]error{
		"stop":    stopErr,
		"input":   s.Input(t.Context(), task.ID, envs.TaskInput{Data: []byte("late")}),
		"resize":  s.Resize(t.Context(), task.ID, 24, 80),
		"discard": s.Discard(t.Context(), task.ID, envs.DiscardTaskOptions{}),
	} {
		if !errors.Is(err, envs.ErrTimeout) {
			t.Errorf("%s: got %v", name, err)
		}
	}

	restore()
	resume()
	got, err := s.Output(t.Context(), task.ID, envs.TaskOutputOptions{Wait: time.Minute})
	if err != nil || got.Outcome != envs.TaskStopped || len(got.Output) > 0 {
		t.Errorf("once resumed: %+v, %v; want it stopped, with no input", got, err)
	}
}

func TestInputOutwaitsTheLimitWhileTheSupervisorAnswers(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for several probes")
	}
	s := Store{dir: t.TempDir()}
	task := startCleanly(t, s, "sleep 600")
	shortenAnswerLimit(t, time.Second)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	var err error
	for err == nil {
		err = s.Input(ctx, task.ID, envs.TaskInput{Data: make([]byte, maxInput)})
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
