package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"testing"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/runproto"
)

// FuzzRequests sends lines to a run whose workflow awaits an answer.
func FuzzRequests(f *testing.F) {
	f.Add([]byte(`{"v":1,"op":"reply","to":"workflow","from":"me","reply_to":"1.1","text":"yes"}` + "\n" +
		`{"v":1,"op":"reply","to":"workflow","text":"no"}`))
	f.Add([]byte(`{"v":1,"op":"send","to":"a","text":"hi"}` + "\n" + `{"v":1,"op":"nudge"}` + "\n" + `{"v":2}`))
	f.Fuzz(func(t *testing.T, lines []byte) {
		var port *engine.Port
		asked := make(chan struct{})
		noteQuestion := sync.OnceFunc(func() { close(asked) })
		holder := func(p *engine.Port) (func(engine.Event), func()) {
			port = p
			return func(engine.Event) { noteQuestion() }, nil
		}
		result := engine.Execute(t.Context(), func(ctx context.Context, run *engine.Run) (json.RawMessage, error) {
			_, err := run.Agent("a", engine.AgentOptions{Command: []string{"true"}})
			if err := errors.Join(err, run.Participant("me"), run.Route("me", "a", engine.RouteOptions{})); err != nil {
				return nil, err
			}
			ctx, cancel := context.WithCancel(ctx)
			var asking sync.WaitGroup
			defer asking.Wait()
			defer cancel()
			asking.Go(func() { _, _, _ = run.Ask(ctx, "me", "well?", 0) })
			<-asked
			for line := range bytes.Lines(lines) {
				r := respond(answer(port, line, nil))
				if r.Code == "" || r.Code == "internal-error" || (r.Code == runproto.Delivered) != (r.Error == "") {
					t.Errorf("%s got %+v", line, r)
				}
			}
			return nil, nil
		}, engine.Options{Root: t.TempDir(), Holders: []engine.Holder{holder}})
		if _, err := result.Record.Status(); err != nil || result.Ending != engine.Completed {
			t.Errorf("the run was %s (%v), and its log is %v", result.Ending, result.Err, err)
		}
	})
}
