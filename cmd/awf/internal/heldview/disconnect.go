package heldview

import (
	"context"
	"fmt"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/cmd/awf/internal/held"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

// DisconnectAll ends every held connection.
func DisconnectAll(ctx context.Context) error {
	connections, err := held.List(ctx)
	if err != nil {
		return err
	}
	return stop(ctx, connections)
}

// Disconnect ends the held connections to the named targets. If conn has any flag set,
// it ends only those that were made with the same flags. A target that has none gets a
// notice, and is no error.
func Disconnect(ctx context.Context, call *cli.Call, conn *connection.Dialer, names []string) error {
	connections, err := held.List(ctx)
	if err != nil {
		return err
	}
	matchAnyFlags := connflags.FlagsOf(conn.Options).IsZero()
	flags := connflags.FlagsOf(conn.Resolve(call).Transport).Destination()

	var chosen []held.Connection
	for _, name := range names {
		// A name as awf connections shows it, such as host:2222, need not parse as a target.
		if target, err := transport.ParseTarget(name); err == nil {
			name = target.Name()
		}
		found := false
		for _, c := range connections {
			if c.Target == name && (matchAnyFlags || c.Flags.Equal(flags)) {
				chosen = append(chosen, c)
				found = true
			}
		}
		if !found {
			fmt.Fprintf(call.Stderr, "awf: %s: %v\n", text.Escape(name), held.ErrNotHeld)
		}
	}
	return stop(ctx, chosen)
}

func stop(ctx context.Context, connections []held.Connection) error {
	for _, c := range connections {
		if err := c.Stop(ctx); err != nil {
			return err
		}
	}
	return nil
}
