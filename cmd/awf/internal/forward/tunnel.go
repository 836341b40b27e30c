package forward

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/unixsock"
)

const (
	// acceptors is how many Accepts wait at once, since each costs a round trip.
	acceptors = 16
	// dialLimit is how long a client waits for the other side, an outage included.
	dialLimit = time.Minute
	// retryPause follows a failure to listen again.
	retryPause = 500 * time.Millisecond
)

// side is one of the two machines.
type side struct {
	name string
	link *Link
}

// tunnel listens for one spec, and connects each client to its destination.
type tunnel struct {
	Spec
	near, far side // near listens, and far dials
	notices   io.Writer

	env      envs.ExecutionEnv // the one that listener belongs to
	listener net.Listener
}

// listen opens the socket. It keeps the address that it got, so that port 0 is chosen only once.
func (t *tunnel) listen(ctx context.Context) error {
	env, err := t.near.link.Conn(ctx)
	if err != nil {
		return err
	}
	listener, err := env.Listen(ctx, t.Listen.Network, t.Listen.Address)
	if err != nil {
		return err
	}
	t.env = env
	t.listener = listener
	t.Listen.Address = listener.Addr().String()
	return nil
}

// run serves clients until ctx is done. It opens the socket again if its worker is lost for good.
func (t *tunnel) run(ctx context.Context) {
	t.serve(ctx)
	for t.listenAgain(ctx) {
		t.serve(ctx)
	}
}

// serve carries clients until ctx is done or the listener's environment ends, and closes the listener.
func (t *tunnel) serve(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var accepting sync.WaitGroup
	for range acceptors {
		accepting.Go(func() {
			unixsock.Accept(ctx, t.listener, func(client net.Conn) { t.carry(ctx, client.(envs.Conn)) })
		})
	}
	select {
	case <-ctx.Done():
	case <-t.env.Done():
	}
	cancel()
	t.listener.Close()
	accepting.Wait()
}

// listenAgain reports whether it could listen before ctx was done. It keeps trying, because a
// worker that does not resume holds the socket until it notices the loss. The user is told only
// from the second failure on.
func (t *tunnel) listenAgain(ctx context.Context) bool {
	for failures := 0; ctx.Err() == nil; failures++ {
		err := t.listen(ctx)
		switch {
		case err == nil && failures > 1:
			fmt.Fprintf(t.notices, "awf: %s\n", text.Escape(t.near.name+": listening on "+t.Listen.Address+" again"))
			return true
		case err == nil || ctx.Err() != nil:
			return err == nil
		case failures == 1:
			t.report(ctx, t.near, fmt.Errorf("%w; still trying", err))
		}
		if t.Listen.Network == "unix" && envs.KindOf(err) == envs.ErrExists {
			t.removeDeadSocket(ctx)
		}
		pause(ctx)
	}
	return false
}

// removeDeadSocket removes the socket's file if nothing listens on it, as happens after
// a reboot or when a worker was killed.
func (t *tunnel) removeDeadSocket(ctx context.Context) {
	env, err := t.near.link.Conn(ctx)
	if err != nil {
		return
	}
	file, err := env.Stat(ctx, t.Listen.Address, envs.StatOptions{})
	if err != nil || file.Kind() != envs.KindSocket {
		return
	}

	conn, err := env.Dial(ctx, "unix", t.Listen.Address)
	if err == nil {
		conn.Close()
		return
	}
	if isRefused(err) {
		_ = env.Remove(ctx, t.Listen.Address, envs.RemoveOptions{}) // The next attempt shows the outcome.
	}
}

// isRefused reports whether nothing listened where a connection was tried. No
// envs.ErrorKind stands for that, so only the text can tell.
func isRefused(err error) bool { return strings.HasSuffix(err.Error(), syscall.ECONNREFUSED.Error()) }

// carry connects one client to the destination, or resets it if that fails.
func (t *tunnel) carry(ctx context.Context, client envs.Conn) {
	if t.Direction == Dynamic {
		t.proxy(ctx, client)
		return
	}
	server, err := t.dial(ctx, t.To)
	if err != nil {
		t.report(ctx, t.far, err)
		reset(client)
		return
	}
	splice(ctx, client, server)
}

// proxy connects one SOCKS5 client to where it asks, or tells it why that failed.
func (t *tunnel) proxy(ctx context.Context, client envs.Conn) {
	keepOpen := context.AfterFunc(ctx, func() { client.Close() })
	to, err := readSOCKSRequest(client)
	keepOpen()
	if errors.Is(err, io.EOF) {
		return // Browsers open connections that they never use.
	}
	if err != nil {
		t.report(ctx, t.near, fmt.Errorf("proxy on %s: %w", t.Listen.Address, err))
		return
	}

	server, err := t.dial(ctx, to)
	if err != nil {
		t.report(ctx, t.far, err)
		replySOCKS(client, failureReply(err))
		return
	}
	replySOCKS(client, replySucceeded)
	splice(ctx, client, server)
}

var errNoAnswer = fmt.Errorf("no answer within %v", dialLimit)

// dial connects from the far side. It tries again after a lost connection, which is
// safe because none of the client's bytes have been sent yet.
func (t *tunnel) dial(ctx context.Context, to Endpoint) (conn envs.Conn, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, dialLimit, errNoAnswer)
	defer cancel()
	err = t.far.link.Retry(ctx, func(env envs.ExecutionEnv) error {
		conn, err = env.Dial(ctx, to.Network, to.Address)
		return err
	})
	return conn, err
}

// report tells the user of a failure, unless the end of ctx explains it.
func (t *tunnel) report(ctx context.Context, on side, err error) {
	if ctx.Err() != nil {
		return
	}
	fmt.Fprintf(t.notices, "awf: %s\n", text.Escape(on.name+": "+err.Error()))
}

func pause(ctx context.Context) {
	select {
	case <-time.After(retryPause):
	case <-ctx.Done():
	}
}
