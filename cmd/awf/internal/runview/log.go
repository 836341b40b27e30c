package runview

import (
	"context"
	"fmt"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
)

// Log holds the flags of awf logs.
type Log struct {
	// Follow goes on until the run ends.
	Follow bool
	// Agent and Stage, unless empty, select only the events that belong to them.
	Agent, Stage string
	JSON         bool
}

// Print prints the selected events of a run, oldest first.
func (l Log) Print(ctx context.Context, call *cli.Call, record *engine.Record) error {
	return record.Events(ctx, l.Follow, func(e engine.Event) error {
		if l.Agent != "" && e.Agent != l.Agent {
			return nil
		}
		if l.Stage != "" && e.Stage != l.Stage {
			return nil
		}
		if l.JSON {
			return call.PrintJSON(e)
		}
		line, _ := Describe(e)
		_, err := fmt.Fprintln(call.Stdout, e.Time.Local().Format(time.DateTime), line)
		return err
	})
}
