// Package helper is the main function that awf-worker and awf share: the commands that
// awf runs on an environment's machine for its own purposes.
package helper

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/awf/awf/cmd/internal/wfa"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/resume"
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

var commands = []command{
	{name: "serve", summary: "serve this machine on standard input and output", run: serve},
	{name: resume.ServeCommand, summary: "serve, and wait for the client if the link is lost", run: serveResumable},
	{name: resume.AttachCommand, operands: "SOCKET", summary: "be a new link to a waiting worker", run: attach},
	{name: resume.GoodbyeCommand, operands: "SOCKET", summary: "end a waiting worker", run: sayGoodbye},
	{name: "check", operands: "FILE", summary: "verify an installed worker", run: check},
	{
		name: "install", operands: "FILE SHA256 STEM",
		summary: "verify an uploaded worker and rename it into place", run: installUpload,
	},
	{name: "mind", operands: "DIR UNSET ARGV...", summary: "run one turn of an agent", run: runTurn},
	{name: "evict", operands: "DIR", summary: "stop an agent and remove its files", run: removeAgentDir},
	{name: "wfa", operands: "SOCKET...", summary: "talk to an agent's workflow", run: runWFA},
}

// localCommands are run by [local.RunHelper], and are listed here for the usage text.
var localCommands = []command{
	{name: "supervise", operands: "DIR", summary: "supervise a task"},
	{name: "gate", operands: "PATH ARGV...", summary: "become a task's command once it is guarded"},
	{name: "guard", operands: "SESSION", summary: "kill a task if its supervisor dies"},
	{name: "sweep", summary: "stop the sessions of a process if it dies"},
}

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

// check is told its own path because os.Executable needs /proc, which a bare
// root lacks.
func check(args []string) error {
	if err := install.Check(args[0]); err != nil {
		return err
	}
	_, err := fmt.Println(install.Token)
	return err
}

// reportReady makes the last report of the script that started this worker, if the worker is
// intact. Checking here, and not with [check], spares each connection the start of a process.
func reportReady(marker string) error {
	if err := install.Check(os.Args[0]); err != nil {
		return err
	}
	_, err := fmt.Println(marker, "ready")
	return err
}

func runTurn(args []string) error {
	code, err := RunTurn(args[0], args[1], args[2:])
	return exitError{cause: err, code: code}
}

func removeAgentDir(args []string) error {
	return RemoveAgentDir(args[0])
}

func runWFA(args []string) error {
	return exitError{code: wfa.Main(args[0], args[1:], os.Stdin, os.Stdout, os.Stderr)}
}

func installUpload(args []string) error {
	return install.Install(args[0], args[1], args[2])
}
