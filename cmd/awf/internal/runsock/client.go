package runsock

import (
	"context"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/unixsock"
)

// callLimit bounds the wait for a run's response.
const callLimit = 35 * time.Second

// find is like [engine.FindRecord], but its error is an [engine.Refusal].
func find(root, name string) (*engine.Record, error) {
	record, err := engine.FindRecord(root, name)
	switch {
	case err == nil:
		return record, nil
	case envs.KindOf(err) != envs.ErrInvalid:
		return nil, &engine.Refusal{Code: "not-found", Reason: err.Error()}
	}
	refusal := &engine.Refusal{Code: "ambiguous", Reason: err.Error()}
	records, _ := engine.Records(root) // FindRecord has just listed them without error.
	for _, r := range records {
		if r.ID == name {
			refusal.Choices = append(refusal.Choices, r.Name())
		}
	}
	return nil, refusal
}

// call makes a request of a run.
func call(ctx context.Context, record *engine.Record, request Request) Response {
	unreachable := func(why string) Response {
		if !record.Live() {
			return Respond("", &engine.Refusal{Code: "ended", Reason: "run " + record.Name() + " is not in progress"})
		}
		return Respond("", &engine.Refusal{Code: "unreachable", Reason: "run " + record.Name() + ": " + why})
	}
	path, err := socketPath(record)
	if err != nil {
		return unreachable(err.Error())
	}
	// Unless the run holds its lock, the socket may be a killed attempt's.
	if !record.Live() {
		return unreachable("it is only starting")
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	conn, err := unixsock.Dial(ctx, path)
	if err != nil {
		return unreachable(err.Error() + "; this needs the same " + dirVariable + " and state directory as the run")
	}
	defer conn.Close()
	request.Version = version
	var response Response
	if _, err := conn.Call(ctx, request, &response); err != nil {
		return unreachable("it did not answer, so this may or may not have been delivered")
	}
	return response
}

// ExitCode returns what a command exits with after this response.
func (r Response) ExitCode() int {
	switch r.Code {
	case Delivered, "repeated":
		return cli.ExitSuccess
	case "not-found", "ended", "unreachable":
		return cli.ExitRunUnreachable
	}
	return cli.ExitFailure
}
