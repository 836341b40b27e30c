package main

import (
	"context"
	"strings"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/cmd/awf/internal/mcpserver"
	"github.com/awf/awf/cmd/awf/internal/syncs"
	"github.com/awf/awf/envs"
)

var mcpCommand = &cli.Command{
	Name:    "mcp",
	Summary: "Give a coding agent tools that work on other machines",
	Usage:   []string{"TARGETS... [FLAGS]"},
	Details: `
It serves the Model Context Protocol on stdin and stdout, so the agent starts it.
TARGETS is a list such as web[1-3],db1. The first is the default, and the tools
reach no other: not even this machine, unless local is among them.

It connects on first use and never prompts.`,
	Examples: []cli.Example{
		{Purpose: "Let an agent work in a project on devbox", Line: "awf mcp devbox --cwd src/app"},
		{Purpose: "Let it look at two machines", Line: "awf mcp web1,web2 --read-only"},
	},
	Setup: setupMCP,
}

func setupMCP(flags *pflag.FlagSet) cli.Action {
	opts := mcpserver.Options{Version: version()}
	flags.StringVarP(&opts.Dir, "cwd", "C", "", "start relative paths and commands in `DIR` on each target")
	flags.BoolVar(&opts.ReadOnly, "read-only", false, "offer only the tools that change nothing")
	noFlush := connection.FlushFlag(flags)
	conn := connection.Flags(flags)
	conn.ResumeForever()
	conn.NoWait = true

	return func(ctx context.Context, call *cli.Call) error {
		if len(call.Args) == 0 {
			return call.Expect("TARGETS")
		}
		hosts, err := connection.ExpandHosts(strings.Join(call.Args, ","))
		if err != nil {
			return err
		}
		opts.Targets = conn.UseNames(hosts)

		// A prompt would compete with the agent for its terminal.
		conn.Options = connflags.WithoutPrompts(conn.Options)
		opts.Open = func(ctx context.Context, target string) (envs.ExecutionEnv, error) {
			return conn.Open(ctx, call, target)
		}
		opts.IsHeld = func(ctx context.Context, target string) bool { return conn.IsHeld(ctx, call, target) }
		opts.BeginFlush = func(ctx context.Context, target string) *syncs.Flush {
			beginFlush := conn.Flusher(*noFlush) // Syncs start and end while the server runs.
			return beginFlush(ctx, target)
		}
		return mcpserver.Serve(ctx, call.Stdin, call.Stdout, opts)
	}
}
