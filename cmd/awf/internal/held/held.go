// Package held keeps connections open between commands.
//
// A holder is a background copy of awf that has logged in to some targets, and
// serves each on a Unix socket as a worker would. So a client is an ordinary remote
// environment, and gets a scope of its own.
package held

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/internal/unixsock"
)

// ErrNotHeld says that the caller has to connect by itself.
var ErrNotHeld = errors.New("no connection is held")

// Status describes a held connection.
type Status struct {
	Target string          `json:"target"`
	Flags  connflags.Flags `json:"flags"`
	// PID is the holder's, which may have other connections too.
	PID   int       `json:"pid"`
	Since time.Time `json:"since"`
	// Idle is how long it is held without a client.
	Idle    time.Duration `json:"idle"`
	Clients int           `json:"clients"`
	// Unattended says that logging in again would trouble nobody.
	Unattended bool `json:"unattended"`
}

// A visit to a socket starts with a line that holds a greeting, and one back that
// holds a Status.
type greeting struct {
	Purpose purpose `json:"purpose"`
	// Idle, unless zero, replaces the connection's.
	Idle time.Duration `json:"idle,omitempty"`
}

type purpose string

const (
	toUse  purpose = "use" // the worker's protocol follows
	toLook purpose = "look"
	toStop purpose = "stop" // the holder hangs up once it has
)

const (
	// checkLimit is how long a host gets to show that it is still there.
	checkLimit = 4 * time.Second
	// greetLimit is how long either side of a socket waits for the other's line.
	greetLimit = checkLimit + 2*time.Second
)

// link is a socket whose first line has been read.
type link struct {
	net.Conn
	reader *bufio.Reader
}

func newLink(conn net.Conn) link { return link{conn, bufio.NewReader(conn)} }

func (l link) Read(p []byte) (int, error) { return l.reader.Read(p) }

func receive[T greeting | Status](l link) (value T, err error) {
	_ = l.SetReadDeadline(time.Now().Add(greetLimit)) // if it fails, so does the read
	line, err := l.reader.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &value)
	}
	return value, errors.Join(err, l.SetReadDeadline(time.Time{}))
}

// visit greets the holder of a slot.
func (s slot) visit(ctx context.Context, g greeting) (link, Status, error) {
	conn, err := unixsock.Dial(ctx, s.socket())
	if err != nil {
		return link{}, Status{}, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	l := newLink(conn)
	var status Status
	if err = checkPeer(conn); err == nil {
		err = json.NewEncoder(l).Encode(g)
	}
	if err == nil {
		status, err = receive[Status](l)
	}
	if err != nil {
		conn.Close()
	}
	return l, status, err
}

// Connection is a held connection.
type Connection struct {
	Status
	// Live is false if its holder or its link has died. The next command replaces it.
	Live bool
	slot slot
}

// List returns this user's connections on this machine, in no order.
func List(ctx context.Context) (connections []Connection, err error) {
	slots, err := allSlots()
	for _, s := range slots {
		if l, status, err := s.visit(ctx, greeting{Purpose: toLook}); err == nil {
			l.Close()
			connections = append(connections, Connection{status, true, s})
		} else if status, wanted := s.recall(); wanted {
			connections = append(connections, Connection{status, false, s})
		} else {
			s.sweep()
		}
	}
	return connections, err
}

// Stop ends the connection, and with it whatever its clients run.
func (c Connection) Stop(ctx context.Context) error {
	if l, _, err := c.slot.visit(ctx, greeting{Purpose: toStop}); err == nil {
		defer l.Close()
		defer context.AfterFunc(ctx, func() { l.Close() })()
		if _, err := io.Copy(io.Discard, l); err != nil {
			return fmt.Errorf("%s: waiting for process %d to disconnect: %w", c.Target, c.PID, err)
		}
		return nil
	}
	return c.slot.forget()
}
