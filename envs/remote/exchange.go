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
)

// settleLimit is how long a cancelled call waits for the worker to clean up:
// enough to kill a command that ignores TERM, yet an end on a stalled link.
const settleLimit = 4 * time.Second

// An exchange is one call within a scope. Its owner must Leave the visit.
type exchange[Request, Reply any] struct {
	scope.Operation
	call   *wire.Call
	method wire.Method[Request, Reply]
	// subject is named in errors that arise at this end.
	subject string
}

func begin[Request, Reply any](ctx context.Context, e *env, m wire.Method[Request, Reply], subject string, request Request) (*exchange[Request, Reply], error) {
	x := &exchange[Request, Reply]{method: m, subject: subject}
	var err error
	if x.Operation, err = e.Enter(ctx); err != nil {
		return nil, x.name(err)
	}
	if x.call, err = m.Begin(e.client, request); err != nil {
		x.Leave()
		return nil, x.name(err)
	}
	return x, nil
}

func (x *exchange[_, _]) name(err error) error { return fault.Wrap(x.method.Name, x.subject, err) }

func (x *exchange[_, _]) pipe(id wire.StreamID) *wire.Pipe { return x.call.Stream(id).Pipe(x) }

func (x *exchange[_, _]) events() *wire.Stream { return x.call.Stream(wire.Events) }

// reply waits for the reply. If the visit ends first it cancels the call, and
// fails unless the call turns out to have succeeded all the same.
func (x *exchange[_, Reply]) reply() (reply Reply, err error) {
	select {
	case <-x.call.Done():
	case <-x.Done():
		x.call.Cancel()
		if x.method.Settles {
			select {
			case <-x.call.Done():
			case <-time.After(settleLimit):
			}
		}
	}
	select {
	case <-x.call.Done():
		if reply, err = x.method.Reply(x.call); err == nil || x.Err() == nil {
			return reply, x.name(err)
		}
	default:
	}
	return reply, x.name(fault.Done(x))
}

// conclude returns the reply after this end has done its part, or failed at it.
func (x *exchange[_, Reply]) conclude(failure error) (Reply, error) {
	// A stream closes under its sender when the reply comes early.
	if failure == nil || failure == io.ErrClosedPipe {
		return x.reply()
	}
	x.Stop(failure)
	reply, _ := x.reply()
	return reply, x.name(failure)
}

// A talker serves a call's streams at this end.
type talker func(ctx context.Context, call *wire.Call) error

func silent(context.Context, *wire.Call) error { return nil }

// converse makes a call, lets talk serve its streams, and returns the reply.
func converse[Request, Reply any](ctx context.Context, e *env, m wire.Method[Request, Reply], subject string, request Request, talk talker) (reply Reply, err error) {
	x, err := begin(ctx, e, m, subject, request)
	if err != nil {
		return reply, err
	}
	defer x.Leave()
	return x.conclude(talk(x, x.call))
}

// ask makes a call that has no streams.
func ask[Request, Reply any](ctx context.Context, e *env, m wire.Method[Request, Reply], subject string, request Request) (Reply, error) {
	return converse(ctx, e, m, subject, request, silent)
}

// open makes a call that opens a handle, and waits for the event that says so.
func open[Opened, Request, Reply any](ctx context.Context, e *env, m wire.Method[Request, Reply], subject string, request Request) (x *exchange[Request, Reply], opened Opened, err error) {
	if x, err = begin(ctx, e, m, subject, request); err != nil {
		return nil, opened, err
	}
	if opened, err = wire.Receive[Opened](x, x.events()); err == io.EOF {
		err = errNonsense
	}
	if err != nil {
		defer x.Leave()
		_, err = x.conclude(err)
		return nil, opened, err
	}
	return x, opened, nil
}

var (
	errNonsense = fault.New(envs.ErrUnknown, "the worker's answer makes no sense")
	// errEnough ends a series that the caller has stopped iterating over.
	errEnough = errors.New("enough")
)
