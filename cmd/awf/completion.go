package main

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/targets"
)

// The scripts know nothing of the commands: they run "awf completion -- WORDS", which
// prints "WORD<tab>MEANING" for each candidate, and last "<files>" if a file fits too.
// People save the scripts, so that exchange must not change.
//
//go:embed completions
var completionScripts embed.FS

const shells = "bash|zsh|fish"

var completionCommand = &cli.Command{
	Name:    "completion",
	Summary: "Print a script that completes commands, flags and hosts",
	Usage:   []string{shells},
	Examples: []cli.Example{
		{Purpose: "In ~/.bashrc", Line: `eval "$(awf completion bash)"`},
		{Purpose: "In ~/.zshrc, after compinit", Line: `eval "$(awf completion zsh)"`},
		{Purpose: "In ~/.config/fish/config.fish", Line: "awf completion fish | source"},
	},
	TakesRest: true,
	Setup:     func(*pflag.FlagSet) cli.Action { return completion },
}

func completion(_ context.Context, call *cli.Call) error {
	if len(call.Args) == 0 && len(call.Rest) > 0 {
		_, err := io.WriteString(call.Stdout, candidatesFor(call.App, call.Rest))
		return err
	}
	if err := call.Expect(shells); err != nil {
		return err
	}
	script, err := completionScripts.ReadFile("completions/awf." + call.Args[0])
	if err != nil {
		return cli.Usagef("%q is not bash, zsh or fish", call.Args[0])
	}
	_, err = call.Stdout.Write(script)
	return err
}

func candidatesFor(app *cli.App, words []string) string {
	candidates, placeholder := app.Complete(words)
	typed := words[len(words)-1]
	offer := func(prefix string, names []string, suffix string) {
		for _, name := range names {
			candidates = append(candidates, cli.Candidate{Word: prefix + name + suffix})
		}
	}
	// A host may follow a user's name, or other hosts.
	beforeHost, files := typed[:strings.LastIndexAny(typed, "@,")+1], ""
	if strings.HasSuffix(","+beforeHost, ",@") {
		return "" // a file of hosts, which no shell completes after the @
	}
	switch placeholder {
	case "TARGET", "TARGETS", "HOSTS":
		offer(beforeHost, targets.Aliases(configIn(words)), "")
		if placeholder != "HOSTS" {
			offer("", []string{"local"}, "")
		}
	case "TARGET:PATH", "SRC", "DST":
		offer(beforeHost, targets.Aliases(configIn(words)), ":")
		files = "<files>\n"
	case "FILE":
		files = "<files>\n"
	case shells:
		offer("", strings.Split(shells, "|"), "")
	}
	var lines strings.Builder
	for _, c := range candidates {
		if strings.HasPrefix(c.Word, typed) {
			fmt.Fprintf(&lines, "%s\t%s\n", c.Word, c.Meaning)
		}
	}
	return lines.String() + files
}

// configIn returns the SSH configuration file that an unfinished command line would use.
func configIn(words []string) string {
	given := ""
	if i := slices.IndexFunc(words, func(w string) bool { return w == "-F" || w == "--ssh-config" }); i >= 0 && i+1 < len(words) {
		given = words[i+1]
	}
	return cmp.Or(given, os.Getenv("AWF_SSH_CONFIG"))
}
