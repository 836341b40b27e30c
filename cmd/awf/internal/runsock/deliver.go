package runsock

import (
	"context"
	"encoding/json"

	"github.com/awf/awf/internal/runproto"
)

// Deliver finds a run under root, and makes a request of it.
func Deliver(ctx context.Context, root, run string, request Request) Response {
	record, err := find(root, run)
	if err != nil {
		return Failure(err)
	}
	return call(ctx, record, request)
}

// Emit puts an event in the mailbox of a run under root, which need not be in progress.
// If id is not empty and an event with that id has come before, this one is dropped.
func Emit(ctx context.Context, root, run, name string, value json.RawMessage, id string) Response {
	record, err := find(root, run)
	if err != nil {
		return Failure(err)
	}
	id, repeated, err := record.Emit(name, value, id)
	if err != nil {
		return Failure(err)
	}
	if repeated {
		return Response{Version: runproto.Version, Code: "repeated", ID: id}
	}
	// If this does not arrive, the run finds the event at its next poll.
	call(ctx, record, Request{Op: "nudge"})
	return Response{Version: runproto.Version, Code: runproto.Delivered, ID: id}
}
