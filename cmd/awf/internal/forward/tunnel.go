package forward

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/text"
)

const (
	// acceptors is how many Accepts wait at once, since each costs a round trip.
	acceptors = 16
	// dialLimit is how long a client waits for the other side, an outage included.
	dialLimit = time.Minute
	// retryPause follows a failure to accept or to listen again.
	retryPause = 500 * time.Millisecond
)

// side is one of the two machines.
type side struct {
	name string
	link *redial.Link[envs.ExecutionEnv]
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

// run serves clients until ctx is done, and opens the socket again after each loss.
func (t *tunnel) run(ctx context.Context) {
	var connections sync.WaitGroup
	defer connections.Wait()
	for ctx.Err() == nil {
		var accepting sync.WaitGroup
		for range acceptors {
			accepting.Go(func() { t.accept(ctx, &connections) })
		}
		select {
		case <-ctx.Done():
		case <-t.env.Done():
		}
		t.listener.Close()
		accepting.Wait()
		t.listenAgain(ctx)
	}
}

func (t *tunnel) accept(ctx context.Context, connections *sync.WaitGroup) {
	for {
		conn, err := t.listener.Accept()
		switch {
		case err == nil:
			connections.Go(func() { t.carry(ctx, conn.(envs.Conn)) })
		case ctx.Err() != nil || t.env.Err() != nil:
			return
		default: // such as too many open files
			t.report(t.near, err)
			pause(ctx)
		}
	}
}

// listenAgain tries until it succeeds or ctx is done, because the lost worker holds the
// socket until it notices the loss. The user is told only from the second failure on.
func (t *tunnel) listenAgain(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; failures++ {
		err := t.listen(ctx)
		switch {
		case err == nil && failures > 1:
			fmt.Fprintf(t.notices, "awf: %s\n", text.Escape(t.near.name+": listening on "+t.Listen.Address+" again"))
			return
		case err == nil || ctx.Err() != nil:
			return
		case failures == 1:
			t.report(t.near, fmt.Errorf("%w; still trying", err))
		}
		if t.Listen.Network == "unix" && envs.KindOf(err) == envs.ErrExists {
			t.removeDeadSocket(ctx)
		}
		pause(ctx)
	}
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
	// No envs.ErrorKind stands for a refused connection, so only the text can tell.
	if strings.HasSuffix(err.Error(), syscall.ECONNREFUSED.Error()) {
		_ = env.Remove(ctx, t.Listen.Address, envs.RemoveOptions{}) // The next attempt shows the outcome.
	}
}

// carry connects one client to the destination, or resets it if that fails.
func (t *tunnel) carry(ctx context.Context, client envs.Conn) {
	server, err := t.dial(ctx)
	if err != nil {
		if ctx.Err() == nil {
			t.report(t.far, err)
		}
		reset(client)
		return
	}
	splice(ctx, client, server)
}

var errNoAnswer = fmt.Errorf("no answer within %v", dialLimit)

// dial connects to the destination. It tries again after a lost connection, which is
// safe because none of the client's bytes have been sent yet.
func (t *tunnel) dial(ctx context.Context) (conn envs.Conn, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, dialLimit, errNoAnswer)
	defer cancel()
	err = t.far.link.Retry(ctx, func(env envs.ExecutionEnv) error {
		conn, err = env.Dial(ctx, t.To.Network, t.To.Address)
		return err
	})
	return conn, err
}

func (t *tunnel) report(on side, err error) {
	fmt.Fprintf(t.notices, "awf: %s\n", text.Escape(on.name+": "+err.Error()))
}

func pause(ctx context.Context) {
	select {
	case <-time.After(retryPause):
	case <-ctx.Done():
	}
}
