//go:build unix

package tasks

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/unixsock"
)

const (
	maxInput = 64 << 10
	// redrawPause keeps a program from seeing two changes of size as none.
	redrawPause = 50 * time.Millisecond
)

// request is the one line that a client sends to a supervisor. Every later awf must be
// able to send these, because a supervisor may outlive several upgrades.
type request struct {
	// Op is "input", "resize", "attach", "watch" or "stop". The first three get a reply. A watch
	// gets a byte at once and after new output. A watch and a stop end when the supervisor exits.
	Op   string `json:"op"`
	Data []byte `json:"data,omitempty"`
	EOF  bool   `json:"eof,omitempty"`
	Rows uint16 `json:"rows,omitempty"`
	Cols uint16 `json:"cols,omitempty"`
}

type reply struct {
	Kind  envs.ErrorKind `json:"kind,omitempty"`
	Error string         `json:"error,omitempty"`
	// Drawing and Next answer an attach, as in [envs.TaskScreen].
	Drawing []byte `json:"drawing,omitempty"`
	Next    int64  `json:"next,omitempty"`
}

// answer serves one client's request.
func (s *supervisor) answer(conn net.Conn) {
	var r request
	if json.NewDecoder(io.LimitReader(conn, 2*maxInput)).Decode(&r) != nil {
		return
	}

	// The context ends when the client hangs up.
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, conn)
	}()
	s.mu.Lock()
	c := s.command
	s.mu.Unlock()

	var answer reply
	var err error
	switch {
	case r.Op == "watch":
		s.watch(ctx, conn)
		return
	case r.Op == "stop":
		s.end(envs.TaskStopped, "")
		<-ctx.Done()
		return
	case r.Op != "input" && r.Op != "resize" && r.Op != "attach":
		err = fault.New(envs.ErrUnsupported, "the awf that started it knows no %q", r.Op)
	case c == nil:
		err = fault.New(envs.ErrInvalid, "it is still queued")
	case r.Op == "input":
		err = s.input(ctx, c, r)
	case c.terminal == nil:
		err = fault.New(envs.ErrInvalid, "it was started without a terminal")
	case r.Op == "attach":
		answer, err = c.attach(r.Rows, r.Cols)
	default:
		err = c.resize(r.Rows, r.Cols)
	}
	answer.Kind = envs.KindOf(err)
	if err != nil {
		answer.Error = err.Error()
	}
	_ = unixsock.NewConn(conn).Send(answer) // the client may have gone
}

// watch writes a byte at once, and again after new output.
// It blocks only its own goroutine, so a stalled client holds nothing up.
func (s *supervisor) watch(ctx context.Context, conn net.Conn) {
	changed := make(chan struct{}, 1)
	s.mu.Lock()
	s.watchers[changed] = true
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, changed)
	}()
	for {
		if _, err := conn.Write([]byte{'\n'}); err != nil {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// input writes a request's data to the command, after that of any earlier request.
func (s *supervisor) input(ctx context.Context, c *command, r request) error {
	// The first try ignores ctx, so that a client may send its input and hang up.
	if !c.stdinLock.TryAcquire(1) {
		if err := c.stdinLock.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	defer c.stdinLock.Release(1)

	if c.stdin == nil {
		return fault.New(envs.ErrInvalid, "its input is closed")
	}
	var n int
	var err error
	if len(r.Data) > 0 {
		n, err = c.stdin.Write(r.Data)
	}
	if n > 0 && c.terminal == nil { // A terminal's input is not recorded, since it may hold passwords.
		_ = s.dir.addHistory("Input at %s:\n\n%s", timestamp(), quoted(string(r.Data[:n])))
	}
	switch {
	case err != nil:
		return fault.New(envs.ErrInvalid, "it has closed its input, having taken %d of these %d bytes", n, len(r.Data))
	case r.EOF && c.terminal != nil:
		return c.terminal.TypeEOF()
	case r.EOF:
		_ = s.dir.addHistory("End of input at %s.", timestamp())
		c.stdin.Close()
		c.stdin = nil
	}
	return nil
}

// attach returns the screen at a size, which it gives the terminal too.
func (c *command) attach(rows, cols uint16) (reply, error) {
	answer, err := c.display.draw(rows, cols)
	if err != nil {
		return reply{}, err
	}
	return answer, c.terminal.Resize(rows, cols)
}

// resize sets the terminal's size. It sets a different one first, because a program
// redraws only when the size changes.
func (c *command) resize(rows, cols uint16) error {
	c.display.resize(rows, cols)
	if err := c.terminal.Resize(rows, cols^1); err != nil {
		return err
	}
	time.Sleep(redrawPause)
	return c.terminal.Resize(rows, cols)
}
