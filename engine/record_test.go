package engine

import (
	"context"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/awf/awf/engine/internal/jsonl"
)

func constant(value string) func(context.Context) (json.RawMessage, error) {
	return func(context.Context) (json.RawMessage, error) { return json.RawMessage(value), nil }
}

func TestFormat1StillContinues(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	record, err := FindRecord(root, "v2")
	if status, _ := record.Status(); err != nil || status.Ending != Interrupted || status.Usage.CostUSD != 0.25 {
		t.Fatalf("got %+v, %v", status, err)
	}
	result := Execute(t.Context(), func(ctx context.Context, run *Run) (json.RawMessage, error) {
		plan, _ := run.Stage(ctx, "plan", nil)
		hosts, err := run.Each(ctx, "rollout", []string{"a", "b"}, 0,
			func(ctx context.Context, _ int) (json.RawMessage, error) {
				return constant(`"new"`)(ctx)
			})
		agent, _ := run.Agent("planner", AgentOptions{Harness: "pi", Access: AccessFull})
		all, _ := json.Marshal([]any{run.Args(), run.Env().Target(), plan, hosts, agent.harnessSession().ID})
		return all, err
	}, Options{Root: root, Name: "deploy", ID: "v2", Continue: true})
	if want := `[["v2"],"web1",{"hosts":2},["saved","new"],"s1"]`; string(result.Value) != want {
		t.Errorf("got %s, %v; want %s", result.Value, result.Err, want)
	}

	if err := os.WriteFile(record.Path+"/run.json", []byte(`{"format":2,"args":7}`), 0o600); err != nil {
		t.Fatal(err)
	}
	result = Execute(t.Context(), nil, Options{Root: root, Name: "deploy", Continue: true})
	if result.Ending != Refused || !strings.Contains(result.Err.Error(), "a later awf") {
		t.Errorf("a newer record: %+v", result)
	}
}

func TestANewStageOutdatesThoseAfterIt(t *testing.T) {
	opts := Options{Root: t.TempDir(), ID: "one"}
	attempt := func(value string, stages ...string) (values string) {
		Execute(t.Context(), func(ctx context.Context, run *Run) (json.RawMessage, error) {
			for _, name := range stages {
				got, _ := run.Stage(ctx, name, constant(value))
				values += string(got)
			}
			return nil, nil
		}, opts)
		opts.Continue = true
		return values
	}
	// The second attempt stops short of b, which must stay forgotten all the same.
	got := attempt("1", "a", "b") + " " + attempt("2", "a", "new") + " " + attempt("3", "a", "new", "b")
	if got != "11 12 123" {
		t.Errorf("got %s", got)
	}
}

func TestARunThatCouldNotBeCreatedDoesNotExist(t *testing.T) {
	opts := Options{Root: t.TempDir(), Name: "deploy", ID: "one"}
	obstacle := opts.Root + "/deploy/one/.gitignore"
	if err := os.MkdirAll(obstacle, 0o700); err != nil {
		t.Fatal(err)
	}
	nothing := func(context.Context, *Run) (json.RawMessage, error) { return nil, nil }
	if result := Execute(t.Context(), nothing, opts); result.Ending != Refused {
		t.Fatalf("with a directory in the way: %+v", result)
	}

	if err := os.Remove(obstacle); err != nil {
		t.Fatal(err)
	}
	if result := Execute(t.Context(), nothing, opts); result.Ending != Completed {
		t.Errorf("the same id, once the way is clear: %+v", result)
	}
}

func TestAStageThatChangesItsKindIsForgotten(t *testing.T) {
	opts := Options{Root: t.TempDir()}
	attempt := func(workflow Workflow) string {
		result := Execute(t.Context(), workflow, opts)
		opts.Continue = true
		return string(result.Value)
	}
	each := func(value string) Workflow {
		return func(ctx context.Context, run *Run) (json.RawMessage, error) {
			return run.Each(ctx, "s", []string{"a"}, 0, func(ctx context.Context, _ int) (json.RawMessage, error) {
				return constant(value)(ctx)
			})
		}
	}
	plain := func(ctx context.Context, run *Run) (json.RawMessage, error) {
		return run.Stage(ctx, "s", constant("2"))
	}
	if got := attempt(each("1")) + attempt(plain) + attempt(each("3")); got != "[1]2[3]" {
		t.Errorf("got %s", got)
	}
}

func TestLinesThatTheLogRefusesAreStillReported(t *testing.T) {
	var shown, kept []string
	collect := func(lines *[]string, e Event) {
		if e.Type == EventLog {
			*lines = append(*lines, e.Text)
		}
	}
	result := Execute(t.Context(), func(_ context.Context, run *Run) (json.RawMessage, error) {
		// A closed file refuses writes as a full disk does.
		working := run.journal.log
		closed, err := (&jsonl.Reader[Event]{Path: t.TempDir() + "/log"}).Append()
		if err != nil {
			return nil, err
		}
		closed.Close()

		run.journal.log = closed
		run.Log("one")
		run.Log("two")
		run.journal.log = working
		run.Log("three")
		return nil, nil
	}, Options{Root: t.TempDir(), OnEvent: func(e Event) { collect(&shown, e) }})

	if len(shown) != 4 || !strings.HasPrefix(shown[0], "warning: ") || strings.Join(shown[1:], " ") != "one two three" {
		t.Errorf("shown: %q", shown)
	}
	err := result.Record.Events(t.Context(), false, func(e Event) error {
		collect(&kept, e)
		return nil
	})
	if err != nil || len(kept) != 2 || kept[0] != "three" || !strings.Contains(kept[1], "lacks 2") {
		t.Errorf("kept: %q, %v", kept, err)
	}
}

// BenchmarkStages runs stages, reuses them, and then redoes them after a new one.
func BenchmarkStages(b *testing.B) {
	for _, n := range []int{1000, 4000, 16000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				opts := Options{Root: b.TempDir()}
				for _, first := range []int{1, 1, 0} {
					result := Execute(b.Context(), func(ctx context.Context, run *Run) (_ json.RawMessage, err error) {
						for i := first; i <= n && err == nil; i++ {
							_, err = run.Stage(ctx, strconv.Itoa(i), constant("1"))
						}
						return nil, err
					}, opts)
					if result.Err != nil {
						b.Fatal(result.Err)
					}
					opts.Continue = true
				}
			}
		})
	}
}
