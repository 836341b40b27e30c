package remote

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/scope"
	"github.com/awf/awf/envs/internal/wire"
	"github.com/awf/awf/internal/resume"
)

// cleanupLimit is how long a cancelled call waits for the worker to clean up. It is
// long enough to kill a command that ignores TERM, and bounds the wait on a stalled link.
const cleanupLimit = 4 * time.Second

// An exchange is a call in progress, together with the operation that ties it to a
// scope. It is the call's context. Its owner must call Leave when the call is over.
type exchange[Request, Reply any] struct {
	scope.Operation
	call   *wire.Call
	method wire.Method[Request, Reply]
	// subject is named in errors that arise at this end.
	subject string
	monitor *resume.Monitor
}

// begin enters e's scope and sends a request.
func begin[Request, Reply any](
	ctx context.Context, e *env, m wire.Method[Request, Reply], subject string, request Request,
) (*exchange[Request, Reply], error) {
	x := &exchange[Request, Reply]{method: m, subject: subject, monitor: e.client.Monitor}
	var err error
	if x.Operation, err = e.Enter(ctx); err != nil {
		return nil, x.wrap(err)
	}
	if x.call, err = m.Begin(e.client, request); err != nil {
		x.Leave()
		return nil, x.wrap(err)
	}
	return x, nil
}

// wrap adds the method and the subject to err, unless it is nil or already has them.
func (x *exchange[_, _]) wrap(err error) error { return fault.Wrap(x.method.Name, x.subject, err) }

func (x *exchange[_, _]) pipe(id wire.StreamID) *wire.Pipe { return x.call.Stream(id).Pipe(x) }

func (x *exchange[_, _]) values() *wire.Stream { return x.call.Stream(wire.Values) }

// reply waits for the reply. If the operation ends first it cancels the call, and
// fails unless the call turns out to have succeeded all the same.
func (x *exchange[_, Reply]) reply() (reply Reply, err error) {
	select {
	case <-x.call.Done():
	case <-x.Done():
		x.call.Cancel()
		if x.method.NeedsCleanup {
			x.awaitCleanup()
		}
	}
	select {
	case <-x.call.Done():
		reply, err = x.method.Reply(x.call)
		if err == nil || x.Err() == nil {
			return reply, x.wrap(err)
		}
	default:
	}
	return reply, x.wrap(fault.Done(x))
}

// awaitCleanup waits for the reply to a cancelled call, but not through an outage. The
// worker gets the cancel once the link is back.
func (x *exchange[_, _]) awaitCleanup() {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupLimit)
	defer cancel()
	ctx, cancel = x.monitor.WhileUp(ctx)
	defer cancel()
	select {
	case <-x.call.Done():
	case <-ctx.Done():
	}
}

// finish returns the reply once this end has stopped serving the call's streams. If
// that stopped with an error, finish cancels the call and returns the error.
func (x *exchange[_, Reply]) finish(streamErr error) (Reply, error) {
	// A sender gets io.ErrClosedPipe when the worker replies early. The reply says why.
	if streamErr == nil || streamErr == io.ErrClosedPipe {
		return x.reply()
	}
	x.Stop(streamErr)
	reply, _ := x.reply()
	return reply, x.wrap(streamErr)
}

// A streamFunc reads and writes a call's streams at this end.
type streamFunc func(ctx context.Context, c *wire.Call) error

func noStreams(context.Context, *wire.Call) error { return nil }

// callStreaming makes a call, lets stream serve its streams, and returns the reply.
func callStreaming[Request, Reply any](
	ctx context.Context, e *env, m wire.Method[Request, Reply], subject string, request Request,
	stream streamFunc,
) (reply Reply, err error) {
	x, err := begin(ctx, e, m, subject, request)
	if err != nil {
		return reply, err
	}
	defer x.Leave()
	return x.finish(stream(x, x.call))
}

// call makes a call that has no streams.
func call[Request, Reply any](
	ctx context.Context, e *env, m wire.Method[Request, Reply], subject string, request Request,
) (Reply, error) {
	return callStreaming(ctx, e, m, subject, request, noStreams)
}

// open makes a call that opens a handle, and waits for its first value, which says that
// the handle is ready.
func open[Opened, Request, Reply any](
	ctx context.Context, e *env, m wire.Method[Request, Reply], subject string, request Request,
) (x *exchange[Request, Reply], opened Opened, err error) {
	if x, err = begin(ctx, e, m, subject, request); err != nil {
		return nil, opened, err
	}
	opened, err = wire.Receive[Opened](x, x.values())
	if err == io.EOF {
		err = errBadAnswer
	}
	if err != nil {
		defer x.Leave()
		_, err = x.finish(err)
		return nil, opened, err
	}
	return x, opened, nil
}

var (
	// errBadAnswer is the error for an answer that no correct worker gives.
	errBadAnswer = fault.New(envs.ErrUnknown, "the worker's answer makes no sense")
	// errStopIteration ends a series that the caller has stopped iterating over.
	errStopIteration = errors.New("enough")
)
