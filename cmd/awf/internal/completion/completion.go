// Package completion answers the shells' completion scripts.
package completion

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/syncs"
	"github.com/awf/awf/internal/targets"
	"github.com/awf/awf/internal/text"
)

// Shells names the shells that have a script. It is also the placeholder for one in help.
const Shells = "bash|zsh|fish"

// Answer answers a script that runs "awf completion SHELL -- WORDS" to ask how the last word
// may go on: a line "WORD<tab>MEANING" for each candidate, and then "<files>" if a file fits
// too. People save the scripts, so this format must not change.
func Answer(ctx context.Context, call *cli.Call) string {
	switch {
	case len(call.Args) == 0:
		// A script that does not name its shell might insert a host's names unquoted, so it gets none.
		return find(ctx, call, call.Rest, false).String()
	case call.Args[0] == "bash" && len(call.Rest) == 2:
		return findForBash(ctx, call, call.Rest[0], call.Rest[1]).String()
	}
	return find(ctx, call, call.Rest, true).String()
}

// answer is what a word may become.
type answer struct {
	candidates []cli.Candidate
	filesFit   bool
}

func (a answer) String() string {
	var lines strings.Builder
	for _, c := range a.candidates {
		fmt.Fprintf(&lines, "%s\t%s\n", c.Word, c.Meaning)
	}
	if a.filesFit {
		lines.WriteString("<files>\n")
	}
	return lines.String()
}

func find(ctx context.Context, call *cli.Call, words []string, askHost bool) answer {
	candidates, placeholder := call.App.Complete(words)
	typed := words[len(words)-1]
	line := parseCommandLine(call, words[:len(words)-1])
	offer := func(prefix string, names []string, suffix string) {
		for _, name := range names {
			candidates = append(candidates, cli.Candidate{Word: prefix + name + suffix})
		}
	}

	// A host may follow a user's name, or other hosts.
	beforeHost := typed[:strings.LastIndexAny(typed, "@,!")+1]
	takesLocation := slices.Contains([]string{"TARGET:PATH", "SRC", "DST"}, placeholder)
	_, _, hasTarget := line.splitLocation(typed)
	inventory, beforeGroup, endsInGroup := splitGroup(typed)

	filesFit := false
	switch {
	case endsInGroup && (placeholder == "TARGET" || placeholder == "TARGETS"):
		offer(beforeGroup, targets.Groups(inventory), "")
	case endsInGroup && takesLocation:
		offer(beforeGroup, targets.Groups(inventory), ":")
	case takesLocation && hasTarget:
		if askHost {
			offer("", line.paths(ctx, typed), "")
		}
	case placeholder == "ID" && line.command == "syncs stop":
		candidates = append(candidates, runningSyncs()...)
	case placeholder == "ID", placeholder == "NAME" && line.command == "shell":
		if askHost {
			offer("", line.tasks(ctx, typed), "")
		}
	case beforeHost == "@" || strings.HasSuffix(beforeHost, ",@") || strings.HasSuffix(beforeHost, "!@"):
		// This names a file of hosts, which no shell completes after the @.
	case placeholder == "TARGET", placeholder == "TARGETS":
		offer(beforeHost, targets.Aliases(line.options.ConfigFile), "")
		offer("", []string{"local"}, "")
	case placeholder == "SIDE":
		offer("", []string{"source", "destination"}, "")
	case placeholder == "HOSTS":
		offer(beforeHost, targets.Aliases(line.options.ConfigFile), "")
	case takesLocation:
		offer(beforeHost, targets.Aliases(line.options.ConfigFile), ":")
		filesFit = true
	case placeholder == "FILE":
		filesFit = true
	case strings.Contains(placeholder, "|"):
		offer("", strings.Split(placeholder, "|"), "")
	}

	candidates = slices.DeleteFunc(candidates, func(c cli.Candidate) bool { return !strings.HasPrefix(c.Word, typed) })
	return answer{candidates: candidates, filesFit: filesFit}
}

// splitGroup reports whether a list ends in "@FILE:" and the start of a group. It returns
// the file, and all that comes before the group.
func splitGroup(list string) (file, beforeGroup string, ok bool) {
	item := strings.TrimPrefix(list[strings.LastIndexByte(list, ',')+1:], "!")
	word, isFile := strings.CutPrefix(item, "@")
	colon := strings.LastIndexByte(word, ':')
	if !isFile || colon < 0 {
		return "", "", false
	}
	return word[:colon], strings.TrimSuffix(list, word[colon+1:]), true
}

// runningSyncs returns the ids of the watching syncs.
func runningSyncs() (candidates []cli.Candidate) {
	running, _ := syncs.Running() // Completion has nowhere to report a failure.
	for _, s := range running {
		meaning := text.Escape(s.Source.Name + " to " + s.Destination.Name)
		candidates = append(candidates, cli.Candidate{Word: s.ID, Meaning: meaning})
	}
	return candidates
}
