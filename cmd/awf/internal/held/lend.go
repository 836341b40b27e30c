package held

// A holder has no terminal, so it cannot repeat a login that needs typing. The next
// command then starts another holder, the lender, which logs in at that command's
// terminal and passes bytes between the worker and the first holder.

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

const (
	// takeUpLimit is how long a holder gets to resume on a lent link, or to find its worker gone.
	takeUpLimit = 10 * time.Second
	takeUpPoll  = 20 * time.Millisecond
)

// lendLogin logs in for the holder of s. It returns nil once that no longer waits for a
// login, which may also be because it has ended.
func (b *Broker) lendLogin(ctx context.Context, s slot, r Request) error {
	// The caller may have the slot's own lock.
	lock, err := (s + "-login").lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	status, live := s.look(ctx)
	if !live || !status.NeedsLogin {
		return context.Cause(ctx)
	}

	req := holdRequest{
		Slot:         s,
		Target:       status.Target,
		Spelling:     r.Target,
		Flags:        connflags.FlagsOf(r.Options),
		Verbose:      r.Options.Log != nil,
		WorkerSocket: status.WorkerSocket,
	}
	if err := b.requestHold(ctx, req, r.Options.Notices); err != nil {
		return err
	}
	for range takeUpLimit / takeUpPoll {
		if now, live := s.look(ctx); !live || !now.Down {
			return context.Cause(ctx)
		}
		time.Sleep(takeUpPoll)
	}
	return hint.With(fmt.Errorf("%s: the login did not lead to the held connection's worker", status.Target),
		"if the name stands for several machines, try again; or end the connection with awf disconnect")
}

// lend logs in and offers the link to the slot's holder. The function that it returns
// carries the link until either end hangs up.
func (req holdRequest) lend(ctx context.Context, opts transport.Options) (carry func(context.Context), err error) {
	target, err := transport.ParseTarget(req.Spelling)
	if err != nil {
		return nil, err
	}
	workers, err := awf.Workers(awf.Options{Transport: opts})
	if err != nil {
		return nil, err
	}
	worker, err := transport.Attach(ctx, target, workers, opts, req.WorkerSocket)
	if err != nil {
		return nil, err
	}
	holder, _, err := req.Slot.dial(ctx, hello{Purpose: toLend})
	if err != nil {
		worker.Close()
		return nil, fmt.Errorf("%s: the held connection ended during the login: %w", req.Target, err)
	}
	return func(ctx context.Context) { splice(ctx, holder, worker) }, nil
}

// splice copies both ways until either side or ctx ends, and closes both.
func splice(ctx context.Context, a, b io.ReadWriteCloser) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	pass := func(to io.Writer, from io.Reader) {
		defer end()
		_, _ = io.Copy(to, from) // To the holder, any failure is a lost link.
	}
	var copies sync.WaitGroup
	copies.Go(func() { pass(a, b) })
	copies.Go(func() { pass(b, a) })
	<-ctx.Done()
	a.Close()
	b.Close()
	copies.Wait()
}

// borrow offers a lender's socket to the stream, and returns when that is done with it.
func borrow(ctx context.Context, stream *resume.Client, lender net.Conn) {
	inUse, release := context.WithCancel(context.Background())
	defer release()
	if stream.Offer(ctx, lentLink{Conn: lender, release: release}) == nil {
		<-inUse.Done()
	}
}

// lentLink is a lender's socket that reports when it is closed.
type lentLink struct {
	net.Conn
	release context.CancelFunc
}

func (l lentLink) Close() error {
	defer l.release()
	return l.Conn.Close()
}

// advisedEnv is a holder's environment with the monitor that its clients are shown. That
// differs from the real one only in saying how to lend a login.
type advisedEnv struct {
	envs.ExecutionEnv
	monitor *resume.Monitor
}

// LinkMonitor is for [resume.MonitorOf].
func (e advisedEnv) LinkMonitor() *resume.Monitor { return e.monitor }

// relay keeps the monitor up to date until ctx is done.
func (e advisedEnv) relay(ctx context.Context, target string) {
	resume.MonitorOf(e.ExecutionEnv).Follow(ctx, func(status resume.Status) {
		if status.NeedsLogin {
			status.Reason = "to log in again, run: awf connect " + text.Quote(target)
		}
		e.monitor.Set(status)
	})
}
