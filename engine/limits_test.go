package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/awf/awf/engine"
)

func TestEventsAreBounded(t *testing.T) {
	record := engine.Execute(t.Context(), func(context.Context, *engine.Run) (json.RawMessage, error) {
		return nil, nil
	}, engine.Options{Root: t.TempDir()}).Record
	emit := func(size int) error {
		_, _, err := record.Emit("n", json.RawMessage(`"`+strings.Repeat("x", size-len(`n""`))+`"`), "")
		return err
	}
	if err := emit(256 << 10); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	refusal, ok := errors.AsType[*engine.Refusal](emit(256<<10 + 1))
	if !ok || refusal.Code != "too-large" || !strings.Contains(refusal.Reason, "256 KiB") {
		t.Errorf("past the limit: %v", refusal)
	}
	_, _, err := record.Emit("n", json.RawMessage(strings.Repeat("[", 1001)+strings.Repeat("]", 1001)), "")
	refusal, ok = errors.AsType[*engine.Refusal](err)
	if !ok || refusal.Code != "too-large" || !strings.Contains(refusal.Reason, "1,000 deep") {
		t.Errorf("too deep: %v", err)
	}
}

func TestSavedValuesAreBounded(t *testing.T) {
	for depth, refused := range map[int]bool{1000: false, 1001: true, 20000: true} {
		nested := func(context.Context) (json.RawMessage, error) {
			return json.RawMessage(strings.Repeat("[", depth) + strings.Repeat("]", depth)), nil
		}
		var stageErr error
		result := engine.Execute(t.Context(), func(ctx context.Context, run *engine.Run) (json.RawMessage, error) {
			_, stageErr = run.Stage(ctx, "s", nested)
			return nested(ctx)
		}, engine.Options{Root: t.TempDir()})
		for _, err := range []error{stageErr, result.Err} {
			if (err != nil) != refused || refused && !strings.Contains(err.Error(), "1,000 deep") {
				t.Errorf("at the depth %d: %v", depth, err)
			}
		}
		if _, err := result.Record.Status(); err != nil {
			t.Errorf("at the depth %d, the record: %v", depth, err)
		}
	}
}
