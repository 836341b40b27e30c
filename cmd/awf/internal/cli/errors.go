package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// coded is an error that chooses the exit code.
type coded interface {
	error
	exitCode() int
}

// detailed is an error with more to show than fits its one line, such as a stack.
type detailed interface {
	error
	Detail() string
}

type exitError struct {
	code int
	err  error
}

func (e *exitError) exitCode() int { return e.code }
func (e *exitError) Unwrap() error { return e.err }

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.err.Error()
}

// Exit returns an error that exits with code, and prints err unless it is nil.
func Exit(code int, err error) error {
	if code == ExitSuccess && err == nil {
		return nil
	}
	if code < 0 || code > maxExitCode {
		// A host chose this code. Cut to its low byte, it might read as success.
		code = maxExitCode
	}
	return &exitError{code: code, err: err}
}

type usageError struct{ error }

func (usageError) exitCode() int   { return ExitUsage }
func (e usageError) Unwrap() error { return e.error }

// Usage marks err as a fault in the command line: it exits with 2, and points to
// the command's help unless it has a hint of its own.
func Usage(err error) error { return usageError{error: err} }

// Usagef is [Usage] for a new error.
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// ExitCode returns the code that an action's error exits with.
func ExitCode(err error) int {
	if c, ok := errors.AsType[coded](err); ok {
		return c.exitCode()
	}
	switch {
	case err == nil:
		return ExitSuccess
	case brokenPipe(err):
		return exitBrokenPipe
	}
	return ExitFailure
}

// Signalled reports whether err stands for a signal to this program, SIGPIPE on
// its output among them. Such an error exits with 128+n and prints nothing.
func Signalled(err error) bool {
	_, interrupted := errors.AsType[signalError](err)
	return interrupted || brokenPipe(err)
}

// Silent reports whether the exit code says all there is to say.
func Silent(err error) bool {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.err == nil
	}
	return err == nil || Signalled(err)
}

// Report prints an error's line, hint and detail. Any may hold text from a host.
func (a *App) Report(w io.Writer, err error) {
	if Silent(err) {
		return
	}
	fmt.Fprintf(w, "%s: %s\n", a.Name, text.Escape(err.Error()))
	if advice := hint.Of(err); advice != "" {
		fmt.Fprintf(w, "hint: %s\n", text.Escape(advice))
	}
	if d, ok := errors.AsType[detailed](err); ok {
		for line := range strings.Lines(text.EscapeLines(d.Detail())) {
			fmt.Fprintf(w, "  %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
}
