package engine

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awf/awf/envs"
)

func TestTasksAtADestinationThatHoldsASecret(t *testing.T) {
	const secret = "Kx9Qz"
	at := Destination{Target: secret + "@web1", Via: "enter --token " + secret}
	host := newTaskHost()
	open := func(ctx context.Context, to Destination) (envs.ExecutionEnv, error) {
		if to != at {
			t.Errorf("%+v was dialled", to)
		}
		return host.open(ctx, to)
	}
	workflow := func(ctx context.Context, run *Run) (json.RawMessage, error) {
		if err := run.Secret(secret); err != nil {
			return nil, err
		}
		env := run.Open(at.Target, OpenOptions{Via: at.Via})
		return run.Stage(ctx, "start", func(ctx context.Context) (json.RawMessage, error) {
			for _, key := range []string{"", "job"} {
				spec := envs.TaskSpec{Key: key, Command: envs.Command{Script: "sleep 600"}}
				if _, err := run.StartTask(ctx, env, spec); err != nil {
					return nil, err
				}
			}
			return json.Marshal(host.keys["job"].ID)
		})
	}

	root := t.TempDir()
	first := Execute(t.Context(), workflow, Options{Root: root, Open: open})
	redone := Execute(t.Context(), workflow, Options{Root: root, Open: open, FromStage: "start"})
	if first.Err != nil || redone.Err != nil {
		t.Fatal(first.Err, redone.Err)
	}
	if host.keys[""].State != envs.TaskDone {
		t.Error("the task without a key was not stopped")
	}
	if string(first.Value) == string(redone.Value) {
		t.Error("the keyed task was not redone with its stage")
	}
	log, err := os.ReadFile(filepath.Join(first.Record.Path, eventsFile))
	if err != nil || strings.Contains(string(log), secret) {
		t.Errorf("got %v and the log:\n%s", err, log)
	}
}
