// Package helper is the main that awf-worker and awf share: the commands that
// awf runs on an environment's machine for its own purposes.
package helper

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/awf/awf/cmd/internal/wfa"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/workerbin/install"
)

// build is the worker's build id, set by the linker.
var build = "unknown"

const exitUsage = 2

type command struct {
	name     string
	operands []string // of which the last may end in "..."
	summary  string
	run      func(args []string) error
}

var commands = []command{
	{"serve", nil, "serve this machine on standard input and output", serve},
	{"check", []string{"FILE"}, "verify an installed worker", check},
	{"install", []string{"FILE", "SHA256", "STEM"}, "verify an uploaded worker and rename it into place", installUpload},
	{"mind", []string{"DIR", "UNSET", "ARGV..."}, "run one turn of an agent", mind},
	{"evict", []string{"DIR"}, "stop an agent and remove its files", func(args []string) error { return Evict(args[0]) }},
	{"wfa", []string{"SOCKET..."}, "talk to an agent's workflow", func(args []string) error {
		return exitError{nil, wfa.Main(args[0], args[1:], os.Stdin, os.Stdout, os.Stderr)}
	}},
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
	if code, handled := local.RunHelper(args); handled {
		return code
	}
	for _, c := range commands {
		open := strings.HasSuffix(strings.Join(c.operands, " "), "...")
		if len(args) < 1+len(c.operands) || len(args) > 1+len(c.operands) && !open || strings.TrimPrefix(args[0], proc.HelperPrefix) != c.name {
			continue
		}
		err := c.run(args[1:])
		exit, chosen := errors.AsType[exitError](err)
		if err != nil && !chosen {
			exit = exitError{err, 1}
		}
		if exit.cause != nil {
			fmt.Fprintf(os.Stderr, "awf-worker: %v\n", exit.cause)
		}
		return exit.code
	}
	fmt.Fprintf(os.Stderr, "awf-worker (build %s) is started by awf. Its commands are:\n", build)
	for _, c := range commands {
		fmt.Fprintf(os.Stderr, "  %-26s%s\n", c.name+" "+strings.Join(c.operands, " "), c.summary)
	}
	return exitUsage
}

// check is told its own path because os.Executable needs /proc, which a bare
// root lacks.
func check(args []string) error {
	if err := install.Check(args[0]); err != nil {
		return err
	}
	_, err := fmt.Println(install.Token)
	return err
}

func mind(args []string) error {
	code, err := Mind(args[0], args[1], args[2:])
	return exitError{err, code}
}

func installUpload(args []string) error {
	return install.Install(args[0], args[1], args[2])
}
