package wire

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/fxamacker/cbor/v2"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/cores"
	"github.com/awf/awf/internal/resume"
)

// maxBacklog is more control frames than a client that reads can leave waiting.
const maxBacklog = 16 * maxCalls

// Handlers are the methods that a worker serves, by name.
type Handlers map[string]func(context.Context, *Call, cbor.RawMessage) (cbor.RawMessage, error)

// Handle adds the handler for m. Its context ends with the call. It must have
// stopped sending by the time it returns.
func (m Method[Request, Reply]) Handle(
	handlers Handlers, handle func(context.Context, *Call, Request) (Reply, error),
) {
	handlers[m.Name] = func(ctx context.Context, call *Call, body cbor.RawMessage) (cbor.RawMessage, error) {
		cores.Enter(m.Light)
		defer cores.Leave()
		request, err := decode[Request](body)
		if err != nil {
			return nil, err
		}
		reply, err := handle(ctx, call, request)
		body, encodeErr := encoding.Marshal(reply)
		if err == nil {
			err = encodeErr
		}
		return body, err
	}
}

// Service is what [Serve] offers.
type Service struct {
	// Build and Info go in the hello.
	Build    string
	Info     envs.Info
	Handlers Handlers
	// Upstream, unless nil, follows the link over which the handlers reach the machine.
	// The client is told when that is lost and when it is back.
	Upstream *resume.Monitor
}

type server struct {
	*conn
	ctx      context.Context
	handlers Handlers
	running  sync.WaitGroup
	next     chan func() // hands a call to the goroutine that is waiting
	waiting  atomic.Bool // whether one is
}

// Serve says hello and answers calls until ctx is done or the connection ends.
// It closes link, cancels the handlers, waits for them, and returns the reason:
// nil if the client hung up.
func Serve(ctx context.Context, link io.ReadWriteCloser, service Service) error {
	body := must(encoding.Marshal(service.Info))
	hello, err := encodeFrame(header{Kind: kindHello, Number: Version, Name: service.Build, Body: body}, nil)
	if err != nil {
		link.Close()
		return err
	}
	callCtx, cancelCalls := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelCalls()
	s := &server{conn: newConn(link), ctx: callCtx, handlers: service.Handlers, next: make(chan func())}
	var reason error
	s.explain = func(err error) error {
		reason = err
		return &envs.Error{Kind: envs.ErrConnectionLost, Err: err}
	}
	s.out.sendControl(hello)
	s.start(workerSilenceLimit, s.handle)
	if service.Upstream != nil {
		s.running.Go(func() { service.Upstream.Follow(callCtx, s.reportLink) })
	}

	select {
	case <-s.done:
	case <-ctx.Done():
		// Close the link before cancelling the handlers, so that the client sees a lost
		// connection rather than calls that failed.
		s.end(context.Cause(ctx))
	}
	cancelCalls()
	s.loops.Wait()
	s.running.Wait()
	if errors.Is(reason, io.EOF) || errors.Is(reason, io.ErrClosedPipe) {
		return nil
	}
	return reason
}

func (s *server) reportLink(status resume.Status) {
	s.sendControl(header{Kind: kindLink, Body: must(encoding.Marshal(status))})
}

func (s *server) handle(f frame) error {
	switch f.Kind {
	case kindRequest:
		return s.begin(f)
	case kindCancel:
		if call := s.find(f.Call); call != nil {
			call.cancel()
		}
		return nil
	}
	return malformed("a client may not send kind %d", f.Kind)
}

// begin opens the call that a request asks for, and runs its handler in another goroutine.
func (s *server) begin(f frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.calls == nil:
		return errClosed
	case s.calls[f.Call] != nil:
		return malformed("call %d is already open", f.Call)
	case len(s.calls) >= maxCalls:
		return malformed("more than %d calls at once", maxCalls)
	case s.out.backlog() > maxBacklog:
		return errors.New("the client does not read its replies")
	}
	call := newCall(s.conn, f.Call)
	ctx, cancel := context.WithCancel(s.ctx)
	call.cancel = cancel
	s.calls[call.id] = call
	answer := func() {
		body, err := s.runHandler(ctx, call, f)
		s.reply(call, body, err)
	}
	select {
	case s.next <- answer:
	default:
		s.running.Go(func() { s.work(answer) })
	}
	return nil
}

// work runs answer, and then stays for further calls unless another goroutine already waits for one.
// A new goroutine would have to grow its stack, which takes longer than many a call.
func (s *server) work(answer func()) {
	for {
		answer()
		if !s.waiting.CompareAndSwap(false, true) {
			return
		}
		select {
		case answer = <-s.next:
			s.waiting.Store(false)
		case <-s.done:
			return
		}
	}
}

// reply ends a call and sends its outcome, unless the connection has ended first.
func (s *server) reply(call *Call, body cbor.RawMessage, callErr error) {
	if s.forget(call.id) == nil {
		return
	}
	call.finish(nil, nil)
	call.cancel()
	reply, err := encodeFrame(header{Kind: kindReply, Call: call.id, Body: body, Failure: toFailure(callErr)}, nil)
	if err != nil {
		// The body is too large, so the client gets that error instead.
		reply = must(encodeFrame(header{Kind: kindReply, Call: call.id, Failure: toFailure(err)}, nil))
	}
	s.sendNow(reply)
}

// runHandler runs the handler of a request. A panic fails only this call.
func (s *server) runHandler(ctx context.Context, call *Call, request frame) (body cbor.RawMessage, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			body, err = nil, fault.New(envs.ErrUnknown, "the worker panicked: %v", cause)
		}
	}()
	handler := s.handlers[request.Name]
	if handler == nil {
		return nil, fault.New(envs.ErrUnsupported, "the worker has no method %.64q", request.Name)
	}
	return handler(ctx, call, request.Body)
}
