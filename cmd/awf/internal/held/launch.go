package held

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/internal/hint"
)

// A holder's stdin is a socket to the command that launched it. Orders go one way and
// news the other, as JSON. When the orders end, the holder gives up the logins under
// way, leaves the terminal, and closes the socket.

type order struct {
	Slot slot
	// Target is the name of what was typed as Spelling.
	Target, Spelling string
	Flags            connflags.Flags
	Idle             time.Duration
	Verbose          bool
}

// news is something for the user, or else an order's outcome.
type news struct {
	Slot          slot
	Notice        string
	Failure, Hint string
}

// launch is a holder that still takes orders.
type launch struct {
	control *net.UnixConn
	users   int           // guarded by the broker's mutex
	waiting sync.Map      // of slot to *waiter
	left    chan struct{} // closed once the holder has hung up
}

type waiter struct {
	notices io.Writer
	outcome chan error
}

// place has a holder carry out an order.
func (b *Broker) place(ctx context.Context, o order, notices io.Writer) error {
	l, err := b.join()
	if err != nil {
		return fmt.Errorf("%s: cannot start a process to hold the connection: %w", o.Target, err)
	}
	defer b.leave(l)
	w := &waiter{notices, make(chan error, 1)}
	l.waiting.Store(o.Slot, w)
	defer l.waiting.Delete(o.Slot)
	_ = json.NewEncoder(l.control).Encode(o) // it fails only if the holder has left
	select {
	case err := <-w.outcome:
		return err
	case <-l.left:
		return fmt.Errorf("%s: the process that was to hold the connection has died", o.Target)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (b *Broker) join() (*launch, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.launch == nil {
		control, err := spawn()
		if err != nil {
			return nil, err
		}
		b.launch = &launch{control: control, left: make(chan struct{})}
		go b.launch.listen()
	}
	b.launch.users++
	return b.launch, nil
}

// leave lets the holder go with its last user, and waits until it has: from then on,
// what happens to this command's terminal or process group does not touch it.
func (b *Broker) leave(l *launch) {
	b.mu.Lock()
	l.users--
	last := l.users == 0
	if last {
		b.launch = nil
	}
	b.mu.Unlock()
	if last {
		_ = l.control.CloseWrite()
		_ = l.control.SetReadDeadline(time.Now().Add(greetLimit))
		<-l.left
	}
}

func (l *launch) listen() {
	defer close(l.left)
	defer l.control.Close()
	for decoder := json.NewDecoder(l.control); ; {
		var n news
		if decoder.Decode(&n) != nil {
			return
		}
		if w, ok := l.waiting.Load(n.Slot); ok {
			w.(*waiter).hear(n)
		}
	}
}

func (w *waiter) hear(n news) {
	if n.Notice != "" {
		if w.notices != nil {
			fmt.Fprint(w.notices, n.Notice)
		}
		return
	}
	var err error
	if n.Failure != "" {
		err = hint.With(errors.New(n.Failure), "%s", n.Hint)
	}
	select {
	case w.outcome <- err:
	default: // it has had that of an order which was given up
	}
}
