// Package held keeps connections open between commands.
//
// A holder is a background copy of awf that has logged in to some targets, and
// serves each on a Unix socket as a worker would. So a client is an ordinary remote
// environment, and gets a scope of its own.
package held

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	// Unattended says that logging in again would need no password or other answer from the user.
	Unattended bool `json:"unattended"`
	// Resume is how long its link may stay lost, or nil if the user has not said.
	Resume *time.Duration `json:"resume,omitempty"`

	// Down says that the link is lost and being resumed, and NeedsLogin that this waits for a lender.
	Down       bool `json:"down,omitempty"`
	NeedsLogin bool `json:"needs_login,omitempty"`
	// Doubtful says that a link which resumes has been unused for long, so its worker may be gone.
	Doubtful bool `json:"doubtful,omitempty"`
	// WorkerSocket is where on the host the worker waits for a new link.
	WorkerSocket string `json:"worker_socket,omitempty"`
}

// hello is the first line that a client sends to a holder, which answers with a [Status].
// Its fields must keep their meaning, because holders outlive upgrades.
type hello struct {
	Purpose purpose `json:"purpose"`
	// Idle, unless zero, replaces the connection's.
	Idle time.Duration `json:"idle,omitempty"`
	// Resumes says that the client may be silent for any time, and expects no pings.
	Resumes bool `json:"resumes,omitempty"`
}

type purpose string

const (
	toUse  purpose = "use" // the worker's protocol follows
	toLook purpose = "look"
	toStop purpose = "stop" // the holder hangs up once it has disconnected
	toLend purpose = "lend" // a new link to the worker follows
)

const (
	// checkLimit is how long a link that does not resume gets to show that it still works.
	checkLimit = 4 * time.Second
	// helloLimit is how long either side of a socket waits for the other's line.
	helloLimit = checkLimit + 2*time.Second
)

// dial connects to the holder of a slot, and exchanges h for the connection's status.
// The socket outlives ctx.
func (s slot) dial(ctx context.Context, h hello) (*unixsock.Conn, Status, error) {
	ctx, cancel := context.WithTimeout(ctx, helloLimit)
	defer cancel()
	conn, err := unixsock.Dial(ctx, s.socket())
	if err != nil {
		return nil, Status{}, err
	}
	var status Status
	err = unixsock.CheckPeer(conn.Conn)
	if err == nil {
		_, err = conn.Call(ctx, h, &status)
	}
	if err != nil {
		conn.Close()
		return nil, Status{}, err
	}
	return conn, status, nil
}

// look returns the status of the slot's connection, if its holder answers.
func (s slot) look(ctx context.Context) (status Status, live bool) {
	conn, status, err := s.dial(ctx, hello{Purpose: toLook})
	if err != nil {
		return status, false
	}
	conn.Close()
	return status, true
}

// Connection is a held connection.
type Connection struct {
	Status
	// Live is false if its holder has died, or its link is lost for good. The next command replaces it.
	Live bool
	slot slot
}

// List returns this user's connections on this machine, in no order.
func List(ctx context.Context) (connections []Connection, err error) {
	slots, err := allSlots()
	for _, s := range slots {
		if status, live := s.look(ctx); live {
			connections = append(connections, Connection{Status: status, Live: true, slot: s})
			continue
		}
		status, wanted := s.loadStatus()
		if !wanted {
			s.removeIfExpired()
			continue
		}
		connections = append(connections, Connection{Status: status, slot: s})
	}
	return connections, err
}

// Stop ends the connection, and with it whatever its clients run.
func (c Connection) Stop(ctx context.Context) error {
	conn, _, err := c.slot.dial(ctx, hello{Purpose: toStop})
	if err != nil {
		return c.slot.remove()
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := io.Copy(io.Discard, conn); err != nil {
		return fmt.Errorf("%s: waiting for process %d to disconnect: %w", c.Target, c.PID, err)
	}
	return nil
}
