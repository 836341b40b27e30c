package resume

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/awf/awf/internal/redial"
)

const (
	// explainAfter is how long an outage lasts before the user is told why attempts fail.
	explainAfter = 30 * time.Second
	// maxElsewhere is how often in one outage the target's name may lead to another machine.
	maxElsewhere = 30
	// goneAfter is how long a link that is still open must be silent before the worker is
	// believed to be gone. A host that gives each login its own /tmp hides a live one.
	goneAfter = longestLag
	// sleepGap is a time between two ticks that shows that the machine has slept.
	sleepGap = 3 * time.Second
)

// ErrNeedsLogin is the error of an [Options.Dial] that would have to ask the user and
// cannot. The client then waits for [Client.Offer].
var ErrNeedsLogin = errors.New("logging in again needs a password or another answer")

// Attempt describes one call of [Options.Dial].
type Attempt struct {
	// Address is the worker's.
	Address Address
	// Number counts the attempts of this outage, from 1.
	Number int
	// Pace is how often to start a TCP connection.
	Pace time.Duration
	// Wanted ends if the old link recovers. That should stop an attempt only while it is
	// connecting, because servers ban an address that abandons logins.
	Wanted context.Context
}

// keeper is the goroutine that watches a client's link, and replaces it.
type keeper struct {
	*Client
	health  health
	outage  *outage // nil while the link is trusted
	dialing bool
	results chan candidate
	// pause is the time until the next attempt may start.
	pause time.Duration
}

// outage lasts from the moment when a link is suspect until the worker is heard again.
type outage struct {
	wanted    context.Context
	end       context.CancelFunc
	attempts  int
	elsewhere int
	// age is how long it has lasted since the machine last woke.
	age         time.Duration
	lastFailure error
	// gone, unless nil, says that the worker is not there any more.
	gone error
	// reason is what the user has been told of why it lasts.
	reason     string
	needsLogin bool
}

func newKeeper(c *Client) *keeper {
	k := &keeper{Client: c, results: make(chan candidate, 1)}
	// Without a guard, the worker tells a killed client from a lost link by recent beats.
	k.health.mayIdle = c.opts.Guard != nil && c.opts.WorkerWait >= minIdleWait
	k.health.minPatience = 1
	if c.opts.Prompted {
		k.health.minPatience = promptedPatience
	}
	k.health.patience = k.health.minPatience
	k.health.revive()
	return k
}

func (k *keeper) run() {
	ctx, cancel := context.WithCancel(context.Background())
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	lastTick := wallClock()
	for !isClosed(k.done) {
		select {
		case <-ticker.C:
			now := wallClock()
			k.countTick(now.Sub(lastTick) >= sleepGap)
			lastTick = now
		case <-k.hangUps:
			k.health.last.linked = k.linked()
		case result := <-k.results:
			k.dialing = false
			k.consider(result)
		case offer := <-k.offers:
			k.consider(offer)
		case <-k.done:
			continue
		}
		k.act(ctx)
	}

	cancel()
	if k.dialing {
		(<-k.results).discard()
	}
}

// wallClock returns the time without its monotonic part, which stops while a machine sleeps.
func wallClock() time.Time { return time.Now().Round(0) }

func (k *keeper) linked() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.current != nil
}

func (k *keeper) countTick(slept bool) {
	a := k.onTick()
	k.lively.Store(a.heard)
	k.health.count(a)
	k.pause = max(k.pause-tick, 0)
	if k.outage != nil {
		k.outage.age += tick
	}
	if slept {
		k.health.wake()
	}
	if slept && k.outage != nil {
		k.outage.age = 0
	}
	if slept || k.health.beatDue() {
		k.sendBeat()
	}
}

// act starts or ends an outage as the link's health says, and takes an outage's next step.
func (k *keeper) act(ctx context.Context) {
	if !k.health.suspect() {
		k.endOutage()
		return
	}
	if k.outage == nil {
		k.outage = new(outage)
		k.outage.wanted, k.outage.end = context.WithCancel(ctx)
	}
	if err := k.hopeless(); err != nil {
		k.end(err)
		return
	}
	if k.address.Socket == "" {
		return
	}

	if k.health.down() {
		k.monitor.Set(Status{Down: true, NeedsLogin: k.outage.needsLogin, Reason: k.outage.reason})
	}
	if !k.dialing && k.pause == 0 && k.outage.gone == nil {
		k.dial(ctx)
	}
}

func (k *keeper) endOutage() {
	if k.outage != nil {
		k.outage.end()
		k.outage = nil
		k.monitor.Set(Status{})
	}
}

// hopeless returns the stream's final error, or nil if the outage may still end.
func (k *keeper) hopeless() error {
	linked, silence := k.health.last.linked, k.health.silence
	switch {
	case k.address.Socket == "" && !linked:
		return io.ErrUnexpectedEOF
	case k.address.Socket == "" && silence >= PlainLimit:
		return fmt.Errorf("nothing was heard for %v", PlainLimit)
	case k.address.Socket == "":
		return nil
	case k.outage.gone != nil && (!linked || silence >= goneAfter):
		return k.outage.gone
	case silence < k.opts.Limit:
		return nil
	case k.outage.lastFailure == nil:
		return fmt.Errorf("gave up reconnecting after %v", k.opts.Limit)
	}
	return fmt.Errorf("gave up reconnecting after %v: %v", k.opts.Limit, k.outage.lastFailure)
}

// pace returns how often to try. A long outage is unlikely to end in the next second.
func (o *outage) pace() time.Duration {
	switch {
	case o.age < 3*time.Minute:
		return 500 * time.Millisecond
	case o.age < 30*time.Minute:
		return 2 * time.Second
	}
	return 10 * time.Second
}

func (k *keeper) dial(ctx context.Context) {
	k.outage.attempts++
	attempt := Attempt{Address: k.address, Number: k.outage.attempts, Pace: k.outage.pace(), Wanted: k.outage.wanted}
	k.dialing = true
	k.pause = attempt.Pace
	go func() {
		conn, err := k.opts.Dial(ctx, attempt)
		if err != nil {
			k.results <- candidate{err: err}
			return
		}
		k.results <- k.check(ctx, conn)
	}()
}

// consider switches to a new link if the old one is still suspect.
func (k *keeper) consider(next candidate) {
	if redial.IsRefused(next.err) {
		k.pause = redial.RefusalPause
	}
	switch {
	case k.outage == nil:
		k.running.Go(next.discard)
	case next.err != nil:
		k.outage.recordFailure(next.err, k.address.Host)
	default:
		k.use(next)
		k.health.revive()
		k.pause = min(k.pause, k.outage.pace())
	}
}

func (o *outage) recordFailure(err error, workerHost string) {
	if errors.Is(err, context.Canceled) {
		return // This attempt belonged to an earlier outage.
	}
	if gone, ok := errors.AsType[goneError](err); ok {
		// The login nodes of a cluster often share one name, so another try may reach the right one.
		o.elsewhere++
		if gone.host == workerHost || o.elsewhere >= maxElsewhere {
			o.gone = gone
		}
		err = fmt.Errorf("the name now leads to %.64q, and the worker is on %.64q", gone.host, workerHost)
	}

	o.lastFailure = err
	o.needsLogin = redial.IsRefused(err) || errors.Is(err, ErrNeedsLogin)
	if o.needsLogin || o.reason == "" && o.age >= explainAfter {
		o.reason = err.Error()
	}
}
