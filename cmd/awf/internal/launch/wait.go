package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/runsock"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// Wait waits until a run under root is not in progress, and then reports its last attempt as
// awf run does. A timeout of zero sets no limit.
func Wait(ctx context.Context, call *cli.Call, root, name string, timeout time.Duration, asJSON bool) error {
	record, err := findRun(root, name, cli.ExitUsage)
	if err != nil {
		return err
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}

	result, err := awaitResult(ctx, record)
	if errors.Is(err, context.DeadlineExceeded) {
		if asJSON {
			_ = call.PrintJSON(runview.Summarize(record)) // The timeout is the error to report.
		}
		return cli.Exit(cli.ExitTimeout, fmt.Errorf("run %s is still in progress after %v", record.Name(), timeout))
	}
	if err != nil {
		return err
	}

	var saved settings
	_ = json.Unmarshal(record.Settings, &saved) // A Go program's run has other settings, and no file.
	return report(call, result, saved.File, root, asJSON)
}

// Stop cancels the attempt at a run under root, waits for its clean-up and prints how it stands.
func Stop(ctx context.Context, call *cli.Call, root, name string, asJSON bool) error {
	record, err := findRun(root, name, cli.ExitRunUnreachable)
	if err != nil {
		return err
	}
	if err := runsock.Stop(ctx, record); err != nil {
		return err
	}
	result, err := awaitResult(ctx, record)
	if err != nil {
		return err
	}
	if asJSON {
		return call.PrintJSON(runview.Summarize(record))
	}
	_, err = fmt.Fprintln(call.Stdout, text.Escape(record.Name()+" "+string(result.Ending)))
	return err
}

// findRun is [engine.FindRecord] with an exit code in its error. That is 1 for an id that several
// runs share, as with every command that takes RUN, and otherwise exitIfMissing.
func findRun(root, name string, exitIfMissing int) (*engine.Record, error) {
	record, err := engine.FindRecord(root, name)
	switch {
	case err == nil:
		return record, nil
	case record == nil && envs.KindOf(err) == envs.ErrInvalid:
		return nil, cli.Exit(cli.ExitFailure, err)
	}
	return nil, cli.Exit(exitIfMissing, err)
}

// awaitResult waits until a run is not in progress, and reads its last attempt's result from the log.
func awaitResult(ctx context.Context, record *engine.Record) (engine.Result, error) {
	var last engine.Event
	err := record.Events(ctx, true, func(e engine.Event) error {
		if e.Type == engine.EventAttemptStarted || e.Type == engine.EventAttemptEnded {
			last = e
		}
		return nil
	})
	if err != nil {
		return engine.Result{}, err
	}

	if last.Type != engine.EventAttemptEnded {
		err := fmt.Errorf("run %s was interrupted: its process was killed, or its machine went down", record.Name())
		return engine.Result{Ending: engine.Interrupted, Err: err, Record: record}, nil
	}
	result := engine.Result{Ending: engine.Ending(last.Outcome), Value: last.Value, Record: record}
	if result.Ending != engine.Completed {
		result.Err = hint.With(loggedError{text: last.Text, detail: last.Detail}, "%s", last.Hint)
	}
	return result, nil
}

// loggedError is an attempt's error, as the run's log has it.
type loggedError struct{ text, detail string }

func (e loggedError) Error() string  { return e.text }
func (e loggedError) Detail() string { return e.detail }
