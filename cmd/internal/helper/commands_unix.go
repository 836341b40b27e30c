//go:build unix

package helper

import (
	"fmt"
	"os"

	"github.com/awf/awf/cmd/internal/wfa"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/workerbin/install"
)

var commands = []command{
	serveCommand,
	{name: resume.ServeCommand, summary: "serve, and wait for the client if the link is lost", run: serveResumable},
	{name: resume.AttachCommand, operands: "SOCKET", summary: "be a new link to a waiting worker", run: attach},
	{name: resume.GoodbyeCommand, operands: "SOCKET", summary: "end a waiting worker", run: sayGoodbye},
	{name: "check", operands: "FILE", summary: "verify an installed worker", run: check},
	{
		name: "install", operands: "FILE SHA256 STEM",
		summary: "verify an uploaded worker and rename it into place", run: installUpload,
	},
	{name: "mind", operands: "DIR UNSET ARGV...", summary: "run one turn of an agent", run: mindCommand},
	{name: "evict", operands: "DIR", summary: "stop an agent and remove its files", run: evictCommand},
	{name: "wfa", operands: "SOCKET...", summary: "talk to an agent's workflow", run: runWFA},
}

// localCommands are run by [local.RunHelper], and are listed here for the usage text.
var localCommands = []command{
	{name: "supervise", operands: "DIR", summary: "supervise a task"},
	{name: "gate", operands: "PATH ARGV...", summary: "become a task's command once it is guarded"},
	{name: "guard", operands: "SESSION", summary: "kill a task if its supervisor dies"},
	{name: "sweep", summary: "stop the sessions of a process if it dies"},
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

func mindCommand(args []string) error {
	code, err := runTurn(args[0], args[1], args[2:])
	return exitError{cause: err, code: code}
}

func evictCommand(args []string) error {
	return removeAgentDir(args[0])
}

func runWFA(args []string) error {
	return exitError{code: wfa.Main(args[0], args[1:], os.Stdin, os.Stdout, os.Stderr)}
}
