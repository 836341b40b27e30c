package tasks

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"time"

	"github.com/awf/awf/envs"
)

const (
	maxInput = 64 << 10
	// redrawPause keeps a program from seeing two changes of size as none.
	redrawPause = 50 * time.Millisecond
)

// request is the one line that a client sends to a supervisor. Every later awf must
// be able to make these, since a supervisor may outlive many.
type request struct {
	// Op is "input" or "resize", which get a reply; or "watch", which gets a byte
	// now and after new output; or "stop". Those two end when the supervisor does.
	Op   string `json:"op"`
	Data []byte `json:"data,omitempty"`
	EOF  bool   `json:"eof,omitempty"`
	Rows uint16 `json:"rows,omitempty"`
	Cols uint16 `json:"cols,omitempty"`
}

type reply struct {
	Kind  envs.ErrorKind `json:"kind,omitempty"`
	Error string         `json:"error,omitempty"`
}

func (s *supervisor) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors
			continue
		}
		go s.answer(conn)
	}
}

func (s *supervisor) answer(conn net.Conn) {
	defer conn.Close()
	var r request
	if json.NewDecoder(io.LimitReader(conn, 2*maxInput)).Decode(&r) != nil {
		return
	}
	gone := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		close(gone)
	}()
	s.mu.Lock()
	c := s.command
	s.mu.Unlock()

	var err error
	switch {
	case r.Op == "watch":
		s.watch(conn, gone)
		return
	case r.Op == "stop":
		s.end(envs.TaskStopped, "")
		<-gone
		return
	case r.Op != "input" && r.Op != "resize":
		err = failure(envs.ErrUnsupported, "the awf that started it knows no %q", r.Op)
	case c == nil:
		err = failure(envs.ErrInvalid, "it is still queued")
	case r.Op == "input":
		err = s.input(c, r, gone)
	default:
		err = c.resize(r.Rows, r.Cols)
	}
	answer := reply{Kind: envs.KindOf(err)}
	if err != nil {
		answer.Error = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(answer) // the client may have gone
}

// watch blocks only its own goroutine, so a stalled client holds nothing up.
func (s *supervisor) watch(conn net.Conn, gone <-chan struct{}) {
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
		case <-gone:
			return
		}
	}
}

func (s *supervisor) input(c *command, r request, gone <-chan struct{}) error {
	select {
	case c.inputTurn <- struct{}{}:
		defer func() { <-c.inputTurn }()
	case <-gone:
		return errors.New("withdrawn")
	}
	if c.stdin == nil {
		return failure(envs.ErrInvalid, "its input is closed")
	}
	var n int
	var err error
	if len(r.Data) > 0 {
		n, err = c.stdin.Write(r.Data)
	}
	if n > 0 && c.terminal == nil { // keystrokes may be passwords
		_ = s.dir.note("Input at %s:\n\n%s", timestamp(), quoted(string(r.Data[:n])))
	}
	switch {
	case err != nil:
		return failure(envs.ErrInvalid, "it has closed its input, having taken %d of these %d bytes", n, len(r.Data))
	case r.EOF && c.terminal != nil:
		return c.terminal.TypeEOF()
	case r.EOF:
		_ = s.dir.note("End of input at %s.", timestamp())
		c.stdin.Close()
		c.stdin = nil
	}
	return nil
}

// resize passes through another size, since only a change makes a program redraw.
func (c *command) resize(rows, cols uint16) error {
	if c.terminal == nil {
		return failure(envs.ErrInvalid, "it was started without a terminal")
	}
	if err := c.terminal.Resize(rows, cols^1); err != nil {
		return err
	}
	time.Sleep(redrawPause)
	return c.terminal.Resize(rows, cols)
}
