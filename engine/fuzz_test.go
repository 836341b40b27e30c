package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/awf/awf/envs"
)

func unreachable(context.Context, Destination) (envs.ExecutionEnv, error) {
	return nil, errors.New("unreachable")
}

func FuzzRecord(f *testing.F) {
	header, headerErr := os.ReadFile("testdata/format1/deploy/v2/" + headerFile)
	events, eventsErr := os.ReadFile("testdata/format1/deploy/v2/" + eventsFile)
	if err := errors.Join(headerErr, eventsErr); err != nil {
		f.Fatal(err)
	}
	f.Add(header, events, []byte(`{"id":"1","name":"go","value":1}`+"\n"))
	f.Add(header,
		[]byte(`{"type":"message"}`+"\n"+`{"type":"task-starting"}`+"\n"+`{"type":"agent-placed"}`+"\n{"),
		[]byte("null\n"))
	f.Fuzz(func(t *testing.T, header, events, mail []byte) {
		root := t.TempDir()
		dir := root + "/deploy/v2/"
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(dir+headerFile, header, 0o600),
			os.WriteFile(dir+eventsFile, events, 0o600), os.WriteFile(dir+mailboxFile, mail, 0o600)); err != nil {
			t.Fatal(err)
		}
		result := Execute(t.Context(), func(ctx context.Context, run *Run) (json.RawMessage, error) {
			_, planErr := run.Stage(ctx, "plan", func(ctx context.Context) (json.RawMessage, error) {
				return run.Receive(ctx, "go", 1)
			})
			_, err := run.Each(ctx, "rollout", []string{"a", "b"}, 0,
				func(context.Context, int) (json.RawMessage, error) {
					return nil, nil
				})
			return nil, errors.Join(planErr, err)
		}, Options{Root: root, Name: "deploy", ID: "v2", Continue: true, Open: unreachable})

		after, _ := os.ReadFile(dir + eventsFile)
		if whole := events[:bytes.LastIndexByte(events, '\n')+1]; !bytes.HasPrefix(after, whole) {
			t.Errorf("a line of the log was lost; the run was %s: %v", result.Ending, result.Err)
		}
		if result.Ending != Refused {
			if status, err := result.Record.Status(); err != nil || status.Ending != result.Ending {
				t.Errorf("the run was %s, and its record says %s, %v", result.Ending, status.Ending, err)
			}
		}
	})
}

// FuzzControlRequests sends lines to an agent's socket during an operation. It takes
// "@" for the call id, which is random.
func FuzzControlRequests(f *testing.F) {
	f.Add(`{"v":1,"command":"result","call_id":"@","fields":{"n":["x"]}}` + "\n" +
		`{"v":1,"command":"result","call_id":"@","json":{"n":1}}`)
	f.Add(`{"v":1,"command":"tool","name":"echo","text":"hi"}` + "\n" +
		`{"v":1,"command":"waiting","call_id":"@","reason":"r","timeout":"1s"}`)
	f.Add(`{"v":1,"command":"peers","as_json":true}` + "\n" +
		`{"v":1,"command":"send","name":"me","text":"hi","await":true}` + "\n" +
		`{"v":1,"command":"reply","text":"no"}`)
	f.Fuzz(func(t *testing.T, lines string) {
		var agent *Agent
		idle := func(*Port) (func(Event), func()) { return nil, nil }
		// The operation is open while its first turn connects.
		open := func(ctx context.Context, to Destination) (envs.ExecutionEnv, error) {
			for line := range bytes.Lines(bytes.ReplaceAll([]byte(lines), []byte("@"), []byte(agent.current.id))) {
				response := agent.serve(ctx, line, nil)
				r := response.Refusal
				if r != nil && (r.Code == "" || r.Code == "internal-error" || r.Error == "" || r.Next == "") {
					t.Errorf("%s was refused with %+v", line, r)
				}
			}
			lines = ""
			return unreachable(ctx, to)
		}
		result := Execute(t.Context(), func(ctx context.Context, run *Run) (_ json.RawMessage, err error) {
			echo, _ := NewTool("echo", func(_ context.Context, input json.RawMessage) (json.RawMessage, error) {
				return input, nil
			}, ToolOptions{})
			agent, err = run.Agent("a", AgentOptions{Command: []string{"true"}, Tools: map[string]*Tool{"echo": echo}})
			if err := errors.Join(err, run.Participant("me"), run.Route("a", "me", RouteOptions{})); err != nil {
				return nil, err
			}
			const schema = `{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`
			outcome, _ := agent.Run(ctx, "count", OperationOptions{Schema: json.RawMessage(schema)})
			if outcome.Kind == OutcomeAnswered && !bytes.Contains(outcome.Value, []byte(`"n":`)) {
				t.Errorf("%s was accepted", outcome.Value)
			}
			return nil, nil
		}, Options{Root: t.TempDir(), Open: open, Holders: []Holder{idle}})
		if _, err := result.Record.Status(); err != nil || result.Ending != Completed {
			t.Errorf("the run was %s (%v), and its log is %v", result.Ending, result.Err, err)
		}
	})
}
