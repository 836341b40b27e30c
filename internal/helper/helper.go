// Package helper is the main that awf-worker and awf share: the commands that
// awf runs on an environment's machine for its own purposes.
package helper

import (
	"fmt"
	"os"
	"strings"

	"github.com/awf/awf/internal/install"
)

// Prefix marks a helper command, so that none collides with a command of awf's.
const Prefix = "helper:"

// build is the worker's build id, set by the linker.
var build = "unknown"

const exitUsage = 2

type command struct {
	name     string
	operands []string
	summary  string
	run      func(args []string) error
}

var commands = []command{
	{"serve", nil, "serve this machine on standard input and output", serve},
	{"check", []string{"FILE"}, "verify an installed worker", check},
	{"install", []string{"FILE", "SHA256", "STEM"}, "verify an uploaded worker and rename it into place", installUpload},
}

// Main runs the helper command that args, the program's arguments without its
// name, ask for. It reports false and does nothing unless they start with [Prefix].
func Main(args []string) (exitCode int, handled bool) {
	if len(args) == 0 || !strings.HasPrefix(args[0], Prefix) {
		return 0, false
	}
	return Run(args), true
}

// Run is [Main] for a program that has no other commands: [Prefix] is optional.
func Run(args []string) (exitCode int) {
	for _, c := range commands {
		if len(args) != 1+len(c.operands) || strings.TrimPrefix(args[0], Prefix) != c.name {
			continue
		}
		defer install.Hold(os.Args[0])()
		if err := c.run(args[1:]); err != nil {
			fmt.Fprintf(os.Stderr, "awf-worker: %v\n", err)
			return 1
		}
		return 0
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

func installUpload(args []string) error {
	return install.Install(args[0], args[1], args[2])
}
