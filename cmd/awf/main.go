// Command awf runs commands and workflows on other machines over SSH.
//
// This package is only the table of commands. Each is a [cli.Command] with its help, its
// flags and a short action that calls into a package under internal.
package main

import (
	"os"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/held"
	"github.com/awf/awf/cmd/awf/internal/runhost"
	"github.com/awf/awf/cmd/internal/helper"
)

var app = &cli.App{
	Name:    "awf",
	Summary: "awf runs commands and workflows on any machine that ssh can reach.",
	Commands: []*cli.Command{
		execCommand,
		shellCommand,
		cpCommand,
		syncCommand,
		syncsCommand,
		syncsFlushCommand,
		syncsStopCommand,
		lsCommand,
		watchCommand,
		fetchCommand,
		forwardCommand,
		taskStartCommand,
		taskListCommand,
		taskOutputCommand,
		taskInputCommand,
		taskWaitCommand,
		taskAttachCommand,
		taskStopCommand,
		taskDiscardCommand,
		taskNoticesCommand,
		taskPruneCommand,
		runhost.Anywhere(runCommand),
		runhost.Anywhere(waitCommand),
		runhost.Anywhere(stopCommand),
		runhost.Anywhere(runsCommand),
		runhost.Anywhere(logsCommand),
		runhost.Anywhere(inboxCommand),
		runhost.Anywhere(replyCommand),
		runhost.Anywhere(sendCommand),
		runhost.Anywhere(emitCommand),
		mcpCommand,
		connectCommand,
		disconnectCommand,
		connectionsCommand,
		workerInstallCommand,
		workerStatusCommand,
		workerUninstallCommand,
		workerBuildCommand,
		doctorCommand,
		helpCommand,
		versionCommand,
		completionCommand,
	},
}

func main() {
	if len(os.Args) == 2 && os.Args[1] == held.Command {
		os.Exit(held.Main())
	}
	if code, handled := helper.Main(os.Args[1:]); handled {
		os.Exit(code)
	}
	app.Exit(os.Args[1:], cli.Streams{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
}

// targetLists is the help of every command that takes TARGETS.
const targetLists = `
TARGETS is one target, a list such as 'web[01-20],!web07,db1', or @FILE with one a
line. FILE may be an Ansible inventory in INI form, and @FILE:GROUP picks a group.`
