// Package helper is the main function that awf-worker and awf share: the commands that
// awf runs on an environment's machine for its own purposes.
package helper

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/workerbin/install"
)

// build is the worker's build id, set by the linker.
var build = "unknown"

const exitUsage = 2

type command struct {
	name     string
	operands string // The last one ends in "..." if more may follow.
	summary  string
	run      func(args []string) error
}

// startCommand is run by [Run] itself, since it leads to one of the other commands.
var startCommand = command{
	name: "start", operands: "MARKER COMMAND...", summary: "verify this worker, report that, and run a command",
}

var serveCommand = command{name: "serve", summary: "serve this machine on standard input and output", run: serve}

// matches reports whether args name c and give it the right number of operands.
func (c command) matches(args []string) bool {
	if len(args) == 0 || strings.TrimPrefix(args[0], proc.HelperPrefix) != c.name {
		return false
	}
	got, want := len(args)-1, len(strings.Fields(c.operands))
	return got == want || got > want && strings.HasSuffix(c.operands, "...")
}

// exitError chooses the exit code. Without a cause, nothing is printed.
type exitError struct {
	cause error
	code  int
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

// Main runs the helper command that args, the program's arguments without its
// name, ask for. Unless they start with [proc.HelperPrefix] it reports false, and the program
// goes on as its own helper.
func Main(args []string) (exitCode int, handled bool) {
	proc.DeclareHelper()
	if len(args) == 0 || !strings.HasPrefix(args[0], proc.HelperPrefix) {
		proc.GuardSessions()
		return 0, false
	}
	return Run(args), true
}

// Run is [Main] for a program that has no other commands: [proc.HelperPrefix] is optional.
func Run(args []string) (exitCode int) {
	defer install.Hold(os.Args[0])()
	if startCommand.matches(args) {
		if err := reportReady(args[1]); err != nil {
			fmt.Fprintf(os.Stderr, "awf-worker: %v\n", err)
			return 1
		}
		args = args[2:]
	}
	if code, handled := local.RunHelper(args); handled {
		return code
	}
	for _, c := range commands {
		if !c.matches(args) {
			continue
		}
		err := c.run(args[1:])
		exit, chosen := errors.AsType[exitError](err)
		if err != nil && !chosen {
			exit = exitError{cause: err, code: 1}
		}
		if exit.cause != nil {
			fmt.Fprintf(os.Stderr, "awf-worker: %v\n", exit.cause)
		}
		return exit.code
	}
	fmt.Fprintf(os.Stderr, "awf-worker (build %s) is started by awf. Its commands are:\n", build)
	for _, c := range slices.Concat([]command{startCommand}, commands, localCommands) {
		fmt.Fprintf(os.Stderr, "  %-26s%s\n", c.name+" "+c.operands, c.summary)
	}
	return exitUsage
}

// reportReady makes the last report of the script that started this worker, if the worker is
// intact. Checking here, and not with the check command, spares each connection the start
// of a process.
func reportReady(marker string) error {
	if err := install.Check(os.Args[0]); err != nil {
		return err
	}
	_, err := fmt.Println(marker, "ready")
	return err
}
