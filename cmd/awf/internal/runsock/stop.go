package runsock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/runproto"
)

const (
	// A live run has no socket for a moment as it starts and as it ends, so a stop is tried for this long.
	stopPatience = 2 * time.Second
	stopPause    = 50 * time.Millisecond
)

// Stop asks a run to cancel its attempt, and does not wait for that. It is no error if the run is
// not in progress.
func Stop(ctx context.Context, record *engine.Record) error {
	if err := checkSupported(); err != nil && record.Live() {
		return cli.Exit(cli.ExitRunUnreachable, err)
	}
	deadline := time.Now().Add(stopPatience)
	response := call(ctx, record, Request{Op: "stop"})
	for response.Code == "unreachable" && time.Now().Before(deadline) && ctx.Err() == nil {
		time.Sleep(stopPause)
		response = call(ctx, record, Request{Op: "stop"})
	}

	var err error
	switch response.Code {
	case runproto.Delivered, "ended":
		return nil
	case "invalid-request":
		err = fmt.Errorf("run %s was started by an earlier awf, which cannot be asked to stop", record.Name())
	default:
		err = errors.New(response.Error)
	}
	return cli.Exit(cli.ExitRunUnreachable, hint.With(err, "stop its process with Ctrl-C or kill"))
}
