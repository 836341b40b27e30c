package wire

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/resume"
)

const helloTimeLimit = 60 * time.Second

// Client is the end of a connection that makes calls.
type Client struct {
	*conn
	lastID uint64 // guarded by mu
	// Monitor follows the link: the stream's own if that resumes, or else that of the
	// holder at its other end, if it has one.
	Monitor *resume.Monitor
}

// NewClient waits for the worker's hello, and sends nothing. On failure it closes
// link; otherwise the caller must Run the client.
func NewClient(ctx context.Context, link io.ReadWriteCloser) (*Client, envs.Info, error) {
	errLate := fmt.Errorf("the worker did not say hello within %v", helloTimeLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, helloTimeLimit, errLate)
	defer cancel()

	keepOpen := context.AfterFunc(ctx, func() { link.Close() })
	c := &Client{conn: newConn(link), Monitor: cmp.Or(resume.MonitorOf(link), resume.NewMonitor())}
	info, err := readHello(c.reader)
	if !keepOpen() {
		err = fault.Done(ctx)
	}
	if err != nil {
		link.Close()
		return nil, info, err
	}
	return c, info, nil
}

func readHello(r io.Reader) (envs.Info, error) {
	f, err := readFrame(r)
	switch {
	case err != nil:
		return envs.Info{}, err
	case f.Kind != kindHello:
		return envs.Info{}, malformed("the first is not a hello")
	case f.Number != Version:
		err := fmt.Errorf("the worker (build %.64q) speaks protocol version %d, and this program version %d",
			f.Name, f.Number, Version)
		err = hint.With(err, "use a worker from the same build of awf")
		return envs.Info{}, &envs.Error{Kind: envs.ErrUnsupported, Err: err}
	}
	return decode[envs.Info](f.Body)
}

// Run starts the connection. When it ends, explain gets the reason and returns
// the error for every call, before any of them learns of the end.
func (c *Client) Run(explain func(reason error) error) {
	c.explain = explain
	c.start(clientSilenceLimit, c.handle)
}

func (c *Client) handle(f frame) error {
	switch {
	case f.Kind == kindReply:
		call := c.forget(f.Call)
		if call == nil {
			return malformed("a reply to call %d, which is not open", f.Call)
		}
		call.finish(f.Body, f.Failure.toError())
		return nil
	case f.Kind == kindLink && c.Monitor.Client() == nil:
		status, err := decode[resume.Status](f.Body)
		if err == nil {
			c.Monitor.Set(status)
		}
		return err
	}
	return malformed("a worker may not send kind %d", f.Kind)
}

// Close ends the connection and waits for its goroutines.
func (c *Client) Close() {
	c.end(errClosed)
	c.loops.Wait()
}

// Method is a kind of call, with the types of its request and its reply.
type Method[Request, Reply any] struct {
	Name string
	// NeedsCleanup says that the worker has something to undo or release when the
	// call is cancelled, so the caller should wait for the reply even then.
	NeedsCleanup bool
	// Light says that a second core would not speed up the worker's part of the call.
	Light bool
}

// Begin sends a request. It does not block, so data can follow at once.
func (m Method[Request, Reply]) Begin(c *Client, request Request) (*Call, error) {
	body, err := encoding.Marshal(request)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls == nil {
		return nil, c.err
	}
	if len(c.calls) >= maxCalls {
		return nil, fault.New(envs.ErrTooLarge,
			"a connection carries at most %d calls and handles at once: close some", maxCalls)
	}

	c.lastID++
	frame, err := encodeFrame(header{Kind: kindRequest, Call: c.lastID, Name: m.Name, Body: body}, nil)
	if err != nil {
		return nil, err
	}
	call := newCall(c.conn, c.lastID)
	c.calls[call.id] = call
	c.out.sendControl(frame)
	return call, nil
}

// Reply returns the outcome of a call that is done. A failure may come with a
// partial result.
func (m Method[Request, Reply]) Reply(call *Call) (reply Reply, err error) {
	if call.err == nil || len(call.reply) > 0 {
		reply, err = decode[Reply](call.reply)
	}
	if call.err != nil {
		err = call.err
	}
	return reply, err
}
