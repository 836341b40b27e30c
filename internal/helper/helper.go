// Package helper is the main that awf-worker and awf share: the commands that
// awf runs on an environment's machine for its own purposes.
package helper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/awf/awf/internal/install"
	"github.com/awf/awf/internal/minder"
	"github.com/awf/awf/internal/session"
	"github.com/awf/awf/internal/tasks"
	"github.com/awf/awf/internal/wfa"
)

// Prefix marks a helper command, so that none collides with a command of awf's.
const Prefix = "helper:"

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
	{"supervise", []string{"DIR"}, "see a background task through", func(args []string) error { return tasks.Supervise(args[0]) }},
	{"guard", []string{"SESSION"}, "kill a task if its supervisor dies", func(args []string) error { return tasks.Guard(args[0]) }},
	{"sweep", nil, "stop a killed process's commands", func([]string) error {
		session.Guard(os.Stdin)
		return nil
	}},
	{"gate", []string{"PATH", "ARGV..."}, "become a task's command", gate},
	{"mind", []string{"DIR", "UNSET", "ARGV..."}, "run one turn of an agent", mind},
	{"evict", []string{"DIR"}, "stop an agent and remove its files", func(args []string) error { return minder.Evict(args[0]) }},
	{"wfa", []string{"SOCKET..."}, "talk to an agent's workflow", func(args []string) error {
		return exitError{nil, wfa.Main(args[0], args[1:], os.Stdin, os.Stdout, os.Stderr)}
	}},
}

// isHelper is set once this program has shown that it runs these commands.
var isHelper bool

// guardCommands sees to it that not even KILL makes this process leave commands running.
func guardCommands() {
	session.GuardWith(func() []string { return []string{tasks.Executable(), Prefix + "sweep"} })
}

// Available reports whether this program is its own helper.
func Available() bool { return isHelper }

// Self returns the path of this program.
func Self(context.Context) (string, error) { return tasks.Executable(), nil }

// exitError chooses the exit code. Without a cause, nothing is printed.
type exitError struct {
	cause error
	code  int
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

// Main runs the helper command that args, the program's arguments without its
// name, ask for. Unless they start with [Prefix] it reports false, and the program
// goes on as its own helper.
func Main(args []string) (exitCode int, handled bool) {
	isHelper = true
	if len(args) == 0 || !strings.HasPrefix(args[0], Prefix) {
		guardCommands()
		return 0, false
	}
	return Run(args), true
}

// Run is [Main] for a program that has no other commands: [Prefix] is optional.
func Run(args []string) (exitCode int) {
	for _, c := range commands {
		open := strings.HasSuffix(strings.Join(c.operands, " "), "...")
		if len(args) < 1+len(c.operands) || len(args) > 1+len(c.operands) && !open || strings.TrimPrefix(args[0], Prefix) != c.name {
			continue
		}
		defer install.Hold(os.Args[0])()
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

// gate returns only if the command cannot run, and then exits as a shell would.
func gate(args []string) error {
	err := tasks.Gate(args[0], args[1:])
	if errors.Is(err, fs.ErrNotExist) {
		return exitError{err, 127}
	}
	return exitError{err, 126}
}

func mind(args []string) error {
	code, err := minder.Mind(args[0], args[1], args[2:])
	return exitError{err, code}
}

func installUpload(args []string) error {
	return install.Install(args[0], args[1], args[2])
}
