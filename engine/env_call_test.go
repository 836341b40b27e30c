package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
)

// callsOf runs a workflow on this machine, and returns the events of its calls.
func callsOf(t *testing.T, watch func(engine.Event), workflow func(context.Context, *engine.Run)) []engine.Event {
	t.Helper()
	var calls []engine.Event
	result := engine.Execute(t.Context(), func(ctx context.Context, run *engine.Run) (json.RawMessage, error) {
		workflow(ctx, run)
		return nil, nil
	}, engine.Options{
		Root: t.TempDir(),
		Open: func(context.Context, engine.Destination) (envs.ExecutionEnv, error) {
			return local.New(local.Options{})
		},
		OnEvent: func(e engine.Event) {
			if e.Type == engine.EventCallRunning || e.Type == engine.EventCallEnded {
				calls = append(calls, e)
				watch(e)
			}
		},
	})
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	return calls
}

func TestASlowCallIsLoggedWhileItRuns(t *testing.T) {
	t.Parallel()
	var cancel context.CancelFunc
	calls := callsOf(t, func(engine.Event) { cancel() }, func(ctx context.Context, run *engine.Run) {
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		_, _ = run.Env().Exec(ctx, envs.Command{Script: "sleep 600"}, engine.ExecOptions{})
	})
	var got []string
	for _, e := range calls {
		got = append(got, fmt.Sprint(e.Type, " ", e.Text, " ", e.Outcome, " ", e.ID == calls[0].ID && e.Seconds >= 1))
	}
	want := []string{"call-running sleep 600  true", "call-ended sleep 600 cancelled true"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALongCommandIsCutWithoutShowingASecret(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-password"
	start := strings.Repeat("x", 1015)
	calls := callsOf(t, func(engine.Event) {}, func(ctx context.Context, run *engine.Run) {
		if err := run.Secret(secret); err != nil {
			t.Error(err)
		}
		cmd := envs.Command{Script: ": " + start + secret + "12345"}
		if _, err := run.Env().Exec(ctx, cmd, engine.ExecOptions{}); err != nil {
			t.Error(err)
		}
	})
	if got, want := calls[len(calls)-1].Text, ": "+start+"***1234 ..."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
