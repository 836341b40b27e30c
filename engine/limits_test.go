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
}
