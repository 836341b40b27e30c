// Package runsock reaches a live run through its socket, which package runner serves.
package runsock

import (
	"context"
	"errors"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/posix"
	"github.com/awf/awf/internal/runproto"
	"github.com/awf/awf/internal/unixsock"
)

// callLimit bounds the wait for a run's response.
const callLimit = 35 * time.Second

// A Request is what a run is asked to do.
type Request = runproto.Request

// A Response is a run's answer to a [Request]. It is also what --json prints.
type Response runproto.Response

// Failure returns the response for a request that did not reach its run.
func Failure(err error) Response {
	refusal, ok := errors.AsType[*engine.Refusal](err)
	if !ok {
		refusal = &engine.Refusal{Code: "internal-error"}
	}
	return Response{Version: runproto.Version, Code: refusal.Code, Error: err.Error(), Choices: refusal.Choices}
}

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

func checkSupported() error {
	return posix.Need("reaching a run of this machine",
		"answer or stop it in its own window, or start it on a host with awf run --on")
}

// call makes a request of a run.
func call(ctx context.Context, record *engine.Record, request Request) Response {
	unreachable := func(why string) Response {
		if !record.Live() {
			return Failure(&engine.Refusal{Code: "ended", Reason: "run " + record.Name() + " is not in progress"})
		}
		return Failure(&engine.Refusal{Code: "unreachable", Reason: "run " + record.Name() + ": " + why})
	}
	if err := checkSupported(); err != nil {
		return unreachable(err.Error() + "; " + hint.Of(err))
	}
	path, err := runproto.SocketPath(record.Path)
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
		return unreachable(err.Error() + "; this needs the same " + runproto.DirVariable +
			" and state directory as the run")
	}
	defer conn.Close()
	request.Version = runproto.Version
	var response Response
	if _, err := conn.Call(ctx, request, &response); err != nil {
		return unreachable("it did not answer, so this may or may not have been delivered")
	}
	return response
}

// ExitCode returns what a command exits with after this response.
func (r Response) ExitCode() int {
	switch r.Code {
	case runproto.Delivered, "repeated":
		return cli.ExitSuccess
	case "not-found", "ended", "unreachable":
		return cli.ExitRunUnreachable
	}
	return cli.ExitFailure
}
