// Package completion answers the Shells' completion scripts.
package completion

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/targets"
)

const Shells = "bash|zsh|fish"

func Candidates(app *cli.App, words []string) string {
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
	case Shells:
		offer("", strings.Split(Shells, "|"), "")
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
