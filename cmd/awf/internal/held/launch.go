package held

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/tty"
)

// holdRequest asks a holder to log in to a target and hold the connection.
//
// A holder's stdin is a socket to the command that launched it, on which requests and
// replies travel as JSON. When the requests end, the holder gives up the logins under
// way, leaves the terminal, and closes the socket.
type holdRequest struct {
	Slot slot
	// Target is the name of what was typed as Spelling.
	Target, Spelling string
	Flags            connflags.Flags
	Idle             time.Duration
	Verbose          bool
	// Resume is as in [Status].
	Resume *time.Duration
	// WorkerSocket, unless empty, asks only for a link to the worker there, which is lent
	// to the slot's present holder.
	WorkerSocket string
	// TerminalLent, which comes alone, is no request but the answer to BorrowsTerminal.
	TerminalLent bool
}

// holdReply is a notice for the user or, if Notice is empty, the outcome of a request.
type holdReply struct {
	Slot          slot
	Notice        string
	Failure, Hint string
	// Refused says that the failure is a refusal, as [redial.IsRefused] has it.
	Refused bool
	// AsksForSudo, which comes alone, says that the holder is to be given sudo's password.
	AsksForSudo bool
	// BorrowsTerminal and ReturnsTerminal, which come alone too, enclose a question on the terminal.
	BorrowsTerminal, ReturnsTerminal bool
	// Interrupted, also alone, says that the user has answered a question with Ctrl-C.
	Interrupted bool
}

// launch is a holder that still takes requests.
type launch struct {
	control *net.UnixConn
	users   int           // guarded by the broker's mutex
	waiting sync.Map      // of slot to *waiter
	left    chan struct{} // closed once the holder has hung up
	// asksForSudo keeps the holder until the broker is closed. Another holder would ask again,
	// and would not know that the password has been refused.
	asksForSudo atomic.Bool
}

type waiter struct {
	notices io.Writer
	outcome chan error
}

// requestHold sends req to a holder, starting one if need be, and waits for the outcome.
func (b *Broker) requestHold(ctx context.Context, req holdRequest, notices io.Writer) error {
	l, err := b.join()
	if err != nil {
		return fmt.Errorf("%s: cannot start a process to hold the connection: %w", req.Target, err)
	}
	defer b.leave(l)
	w := &waiter{notices: notices, outcome: make(chan error, 1)}
	l.waiting.Store(req.Slot, w)
	defer l.waiting.Delete(req.Slot)
	_ = json.NewEncoder(l.control).Encode(req) // it fails only if the holder has left
	select {
	case err := <-w.outcome:
		return err
	case <-l.left:
		return fmt.Errorf("%s: the process that was to hold the connection has died", req.Target)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (b *Broker) join() (*launch, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.launch == nil || b.launch.hasLeft() {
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
	last := l.users == 0 && b.launch == l && !l.asksForSudo.Load()
	if last {
		b.launch = nil
	}
	b.mu.Unlock()
	if last {
		l.dismiss()
	}
}

// Close lets go of a holder that was kept because it has sudo's password.
func (b *Broker) Close() {
	b.mu.Lock()
	l := b.launch
	b.launch = nil
	b.mu.Unlock()
	if l != nil {
		l.dismiss()
	}
}

func (l *launch) dismiss() {
	_ = l.control.CloseWrite()
	_ = l.control.SetReadDeadline(time.Now().Add(helloLimit))
	<-l.left
}

func (l *launch) hasLeft() bool {
	select {
	case <-l.left:
		return true
	default:
		return false
	}
}

func (l *launch) listen() {
	defer close(l.left)
	defer l.control.Close()
	giveBack := func() {}
	defer func() { giveBack() }()
	for decoder := json.NewDecoder(l.control); ; {
		var reply holdReply
		if decoder.Decode(&reply) != nil {
			return
		}
		switch {
		case reply.AsksForSudo:
			l.asksForSudo.Store(true)
		case reply.BorrowsTerminal:
			giveBack = sync.OnceFunc(tty.Borrow())
			_ = json.NewEncoder(l.control).Encode(holdRequest{TerminalLent: true}) // it fails only at the end
		case reply.ReturnsTerminal:
			giveBack()
		case reply.Interrupted:
			interruptSelf()
		default:
			if w, ok := l.waiting.Load(reply.Slot); ok {
				w.(*waiter).deliver(reply)
			}
		}
	}
}

func interruptSelf() {
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Signal(os.Interrupt) // If it fails, the holder's failure is reported instead.
	}
}

func (w *waiter) deliver(reply holdReply) {
	if reply.Notice != "" {
		if w.notices != nil {
			fmt.Fprint(w.notices, reply.Notice)
		}
		return
	}
	var err error
	if reply.Failure != "" {
		err = hint.With(errors.New(reply.Failure), "%s", reply.Hint)
	}
	if reply.Refused {
		err = redial.Refused(err)
	}
	select {
	case w.outcome <- err:
	default: // It already has the outcome of an earlier request, which was given up.
	}
}
