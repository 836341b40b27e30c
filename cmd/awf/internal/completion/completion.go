// Package completion answers the shells' completion scripts.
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

// Shells names the shells that have a script. It is also the placeholder for one in help.
const Shells = "bash|zsh|fish"

// Candidates returns the answer to a script that asks how the last of words may go on:
// a line "WORD<tab>MEANING" for each candidate, and then "<files>" if a file fits too.
// People save the scripts, so this format must not change.
func Candidates(app *cli.App, words []string) string {
	candidates, placeholder := app.Complete(words)
	typed := words[len(words)-1]
	offer := func(prefix string, names []string, suffix string) {
		for _, name := range names {
			candidates = append(candidates, cli.Candidate{Word: prefix + name + suffix})
		}
	}

	// A host may follow a user's name, or other hosts.
	beforeHost := typed[:strings.LastIndexAny(typed, "@,")+1]
	if beforeHost == "@" || strings.HasSuffix(beforeHost, ",@") {
		return "" // This names a file of hosts, which no shell completes after the @.
	}

	filesFit := false
	switch placeholder {
	case "TARGET", "TARGETS":
		offer(beforeHost, targets.Aliases(configIn(words)), "")
		offer("", []string{"local"}, "")
	case "HOSTS":
		offer(beforeHost, targets.Aliases(configIn(words)), "")
	case "TARGET:PATH", "SRC", "DST":
		offer(beforeHost, targets.Aliases(configIn(words)), ":")
		filesFit = true
	case "FILE":
		filesFit = true
	case Shells:
		offer("", strings.Split(Shells, "|"), "")
	}

	var lines strings.Builder
	for _, c := range candidates {
		if strings.HasPrefix(c.Word, typed) {
			fmt.Fprintf(&lines, "%s\t%s\n", c.Word, c.Meaning)
		}
	}
	if filesFit {
		lines.WriteString("<files>\n")
	}
	return lines.String()
}

// configIn returns the SSH configuration file that an unfinished command line would use.
func configIn(words []string) string {
	given := ""
	i := slices.IndexFunc(words, func(w string) bool { return w == "-F" || w == "--ssh-config" })
	if i >= 0 && i+1 < len(words) {
		given = words[i+1]
	}
	return cmp.Or(given, os.Getenv("AWF_SSH_CONFIG"))
}
