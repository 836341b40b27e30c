package cli

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

const exitBrokenPipe = exitSignal + int(syscall.SIGPIPE)

// stopSignals returns the signals that stop awf.
func stopSignals() []os.Signal {
	stopping := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT}
	if signal.Ignored(syscall.SIGHUP) { // as under nohup
		return stopping
	}
	return append(stopping, syscall.SIGHUP)
}

// SignalExitCode returns the exit code of an awf that a signal ended, given the text of its error.
// If that is not the text of a [signalError], it returns otherwise.
func SignalExitCode(message string, otherwise int) int {
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGHUP} {
		if cause := (signalError{signal: sig}); strings.HasSuffix(message, cause.Error()) {
			return cause.exitCode()
		}
	}
	return otherwise
}

// surviveBrokenPipes turns SIGPIPE on stdout, which would kill the program before
// any clean-up, into a failed write. Children would inherit signal.Ignore.
func surviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// brokenPipe reports whether err is a write to this program's own output after
// its reader has gone, as in "| head".
func brokenPipe(err error) bool {
	e, ok := errors.AsType[*fs.PathError](err)
	return ok && isReaderGone(e.Err) && (e.Path == os.Stdout.Name() || e.Path == os.Stderr.Name())
}

func signalNumber(sig os.Signal) int { return int(sig.(syscall.Signal)) }
