package resume

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Forever is the limit of a client that keeps trying for as long as it runs.
	Forever = time.Duration(math.MaxInt64)
	// DefaultWorkerWait is how long a worker waits if the user has set no limit.
	DefaultWorkerWait = 24 * time.Hour
	// PlainLimit is how long a connection that does not resume bears a silent link.
	PlainLimit = 45 * time.Second

	// helloLimit is how long a worker may take to say hello on a new link.
	helloLimit = 15 * time.Second
	// minIdleWait is the shortest wait of a worker that leaves room for slow beats.
	minIdleWait = 10 * time.Minute
	// promptedPatience spares a user who has to type a password most false alarms.
	promptedPatience = 4
)

type workerWaitKey struct{}

// WithWorkerWait returns a context under which a new connection asks its worker to wait
// for d, whatever its own limit is. The two differ where the user has chosen neither.
func WithWorkerWait(ctx context.Context, d time.Duration) context.Context {
	return context.WithValue(ctx, workerWaitKey{}, d)
}

// WorkerWait returns what [WithWorkerWait] has set, or else limit.
func WorkerWait(ctx context.Context, limit time.Duration) time.Duration {
	if wait, ok := ctx.Value(workerWaitKey{}).(time.Duration); ok {
		return wait
	}
	return limit
}

// A Guard says bye to the worker on behalf of a client that dies or cannot. Exactly one
// of its methods is called.
type Guard interface {
	// Dismiss ends the guard, which is not needed.
	Dismiss()
	// HandOver leaves the bye to the guard, and does not wait for it.
	HandOver()
}

// Options adjusts [NewClient].
type Options struct {
	// Limit is how long the link may stay lost before the client gives up, and WorkerWait
	// before the worker does.
	Limit, WorkerWait time.Duration
	// Dial makes a new link. One call runs at a time, and its context ends only with the stream.
	Dial func(context.Context, Attempt) (Link, error)
	// Prompted says that logging in needs the user.
	Prompted bool
	// Guard is nil if none could log in.
	Guard Guard
}

// Client is the end of a stream that makes its links. Read and Write fail once the link
// has been lost for too long, or the worker is gone.
type Client struct {
	*stream
	address Address
	opts    Options
	monitor *Monitor
	started time.Time
	closing sync.Once

	hangUps chan struct{} // says that the current link has ended
	offers  chan candidate
	epoch   uint64 // guarded by the stream's mutex
	// lively says that the worker was heard in the last tick.
	lively atomic.Bool
}

// candidate is a link on which the worker has said hello, or the failure to make one.
type candidate struct {
	link Link
	ack  uint64
	err  error
}

// goneError says that a new link led to a host that has no such worker.
type goneError struct{ host string }

func (goneError) Error() string {
	return "the worker is gone: the host may have restarted, or the worker has given up waiting"
}

// ReadHello reads the worker's hello on the first link, and returns its address. It
// closes the link if that fails.
func ReadHello(ctx context.Context, first Link) (Address, error) {
	address, _, err := readHello(ctx, first)
	return address, err
}

func readHello(ctx context.Context, conn Link) (address Address, ack uint64, err error) {
	errLate := fmt.Errorf("the worker did not say hello within %v", helloLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, helloLimit, errLate)
	defer cancel()
	keepOpen := context.AfterFunc(ctx, func() { abandon(conn) })
	r, err := readRecord(conn)
	if !keepOpen() {
		return address, 0, context.Cause(ctx)
	}

	if err == nil {
		defer r.payload.Release()
		address = decodeAddress(r.payload.Bytes)
		switch r.kind {
		case kindHello:
			return address, r.ack, nil
		case kindGone:
			err = goneError{host: address.Host}
		default:
			err = malformed("the first is not a hello")
		}
	}
	conn.Close()
	return Address{}, 0, err
}

// NewClient starts a stream on a link on which [ReadHello] has returned address. The
// caller must close it.
func NewClient(first Link, address Address, opts Options) *Client {
	c := &Client{
		stream:  newStream(),
		address: address,
		opts:    opts,
		monitor: NewMonitor(),
		started: time.Now(),
		hangUps: make(chan struct{}, 1),
		offers:  make(chan candidate),
	}
	c.monitor.client = c
	c.lively.Store(true)
	c.onHangUp = func() {
		select {
		case c.hangUps <- struct{}{}:
		default:
		}
	}
	c.use(candidate{link: first})
	c.running.Go(newKeeper(c).run)
	return c
}

// Address returns where the worker waits.
func (c *Client) Address() Address { return c.address }

// LinkMonitor returns the stream's monitor; see [MonitorOf].
func (c *Client) LinkMonitor() *Monitor { return c.monitor }

// Offer gives the client a link that somebody else has made to the worker's socket. The
// client owns it, and uses it if its own is lost. Offer returns once that is decided.
func (c *Client) Offer(ctx context.Context, conn Link) error {
	offer := c.check(ctx, conn)
	select {
	case c.offers <- offer:
		return offer.err
	case <-c.done:
		offer.discard()
		return errClosed
	}
}

// check reads the hello on a new link, which must come from this stream's worker.
func (c *Client) check(ctx context.Context, conn Link) candidate {
	address, ack, err := readHello(ctx, conn)
	if err == nil && address != c.address {
		conn.Close()
		err = goneError{host: address.Host}
	}
	if err != nil {
		return candidate{err: err}
	}
	return candidate{link: conn, ack: ack}
}

func (c candidate) discard() {
	if c.link != nil {
		abandon(c.link)
	}
}

// use moves the stream to a new link.
func (c *Client) use(next candidate) {
	c.mu.Lock()
	err := c.err
	if err == nil {
		err = c.acknowledge(next.ack)
	}
	if err == nil {
		c.epoch++
		c.switchTo(c.addLink(next.link, c.header(kindUse, c.epoch).encode(c.terms().encode())))
	}
	c.mu.Unlock()

	if err != nil {
		next.discard()
		c.end(err)
	}
}

func (c *Client) terms() terms {
	switch {
	case c.address.Socket == "":
		return terms{wait: firstTerms.wait}
	case c.opts.Guard == nil:
		return terms{wait: c.opts.WorkerWait, waitAfterHangUp: unguardedWait}
	}
	return terms{wait: c.opts.WorkerWait, waitAfterHangUp: c.opts.WorkerWait}
}

// Close ends the stream, and with it the worker. If the worker cannot be told, the guard
// takes that over. Close does not wait during an outage.
func (c *Client) Close() error {
	c.closing.Do(func() {
		c.end(errClosed)
		if c.sayBye() {
			c.dropAll(closeLink)
			c.finishGuard(Guard.Dismiss)
			return
		}
		c.dropAll(abandon)
		c.finishGuard(Guard.HandOver)
	})
	return nil
}

func (c *Client) finishGuard(how func(Guard)) {
	if c.opts.Guard != nil {
		how(c.opts.Guard)
	}
}

// sayBye reports whether the worker has ended or can be taken to.
func (c *Client) sayBye() bool {
	if _, gone := errors.AsType[goneError](c.err); gone || c.err == io.EOF {
		return true
	}
	status, _ := c.monitor.Status()
	l := c.queueBye()
	if l == nil || status.Down {
		return false
	}

	delivered := c.byeHeard
	if c.mayTrustBye() {
		delivered = l.byeSent
	}
	select {
	case <-delivered:
		return true
	case <-l.dropped:
		return isClosed(c.byeHeard)
	case <-time.After(byeLimit):
		return false
	}
}

// mayTrustBye reports whether a bye need not wait for its answer, which would add a round
// trip to every short command. An older link may have died unnoticed, and one that is
// closed while bulk data arrives is reset, which can discard the bye.
func (c *Client) mayTrustBye() bool {
	const (
		young      = 2 * time.Second
		smallQueue = 4 << 10
	)
	if time.Since(c.started) >= young {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return (c.lively.Load() || c.heard.Load()) && c.replaySize < smallQueue && c.received < bulkSize
}
