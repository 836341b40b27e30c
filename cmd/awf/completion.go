package main

import (
	"context"
	"embed"
	"io"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/completion"
)

// The scripts know nothing of the commands. They run "awf completion SHELL -- WORDS", which
// prints the candidates.
//
//go:embed completions
var completionScripts embed.FS

var completionCommand = &cli.Command{
	Name:    "completion",
	Summary: "Print a script that completes commands, flags and hosts",
	Usage:   []string{completion.Shells},
	Details: `
Over a held connection, remote paths, task labels and kept shells complete too.`,
	Examples: []cli.Example{
		{Purpose: "In ~/.bashrc", Line: `eval "$(awf completion bash)"`},
		{Purpose: "In ~/.zshrc, after compinit", Line: `eval "$(awf completion zsh)"`},
		{Purpose: "In ~/.config/fish/config.fish", Line: "awf completion fish | source"},
	},
	TakesRest: true,
	Setup:     func(*pflag.FlagSet) cli.Action { return complete },
}

func complete(ctx context.Context, call *cli.Call) error {
	if len(call.Rest) > 0 {
		_, err := io.WriteString(call.Stdout, completion.Answer(ctx, call))
		return err
	}
	if err := call.Expect(completion.Shells); err != nil {
		return err
	}
	script, err := completionScripts.ReadFile("completions/awf." + call.Args[0])
	if err != nil {
		return cli.Usagef("%q is not bash, zsh or fish", call.Args[0])
	}
	_, err = call.Stdout.Write(script)
	return err
}
