package bootstrap

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// maxShown is how many bytes of each of the host's outputs an error quotes.
const maxShown = 512

// errNotRun reports a command that ended without a report.
var errNotRun = errors.New("the session ended without running awf's command")

// errNotReady reports an installed worker that ended before it had passed its self-check.
var errNotReady = errors.New("the installed worker did not start")

// endedError explains a stream that ended before the worker started.
func (d *dialogue) endedError(cause error) error {
	d.conn.awaitStderr()
	// Only a process that has ended has said all that it will. The watchdog limits the wait.
	finish(d.conn.process)
	_ = d.conn.Close()

	output := d.output()
	switch {
	case cause != io.EOF:
		return d.withOutput(fmt.Errorf("the connection was lost before the worker started: %v", cause))
	case d.conn.windows:
		return d.withOutput(errNoWindowsWorker)
	case d.trying:
		return d.withOutput(errNotReady)
	case d.started:
		return d.withOutput(errors.New("the connection ended before the worker started"))
	case strings.Contains(output, "sftp connections only"):
		return hint.With(errors.New("the account allows only sftp"), "awf needs an account that may run commands")
	case strings.Contains(output, "is not recognized as"):
		return errWindowsShell
	}
	return hint.With(d.withOutput(errNotRun),
		"awf needs sh; a forced command, a restricted or disabled login shell, "+
			"or a start-up file that exits prevents it")
}

// failedError explains the script's "fail" report. An empty reason means that the
// script has tried every directory.
func (d *dialogue) failedError(reason string) error {
	if reason == "" {
		return hint.With(fmt.Errorf("no directory can hold the worker: %s", strings.Join(d.skipped, "; ")),
			"name a writable directory that allows programs with --remote-dir")
	}
	err := d.withOutput(fmt.Errorf("%s (on %s)", text.Escape(reason), text.Escape(d.uname)))
	if strings.HasPrefix(reason, "the uploaded worker") {
		return hint.With(err, "if AWF_WORKER is set, it must name an awf-worker built for that platform")
	}
	if strings.HasPrefix(reason, "the given worker") {
		return hint.With(err, "make one with awf worker build and copy it there, or leave out --worker-path")
	}
	return err
}

// withOutput adds to err whatever the host printed.
func (d *dialogue) withOutput(err error) error {
	if output := d.output(); output != "" {
		return fmt.Errorf("%w; the host printed: %s", err, text.Escape(output))
	}
	return err
}

func (d *dialogue) output() string {
	return strings.TrimSpace(shorten(d.noise.String()) + "\n" + shorten(d.conn.Diagnostics()))
}

func shorten(output string) string {
	output = strings.TrimSpace(output)
	if len(output) > maxShown {
		return "..." + string(text.Tail([]byte(output), maxShown, 0))
	}
	return output
}
