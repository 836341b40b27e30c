package sshconfig

import (
	"os"
	"slices"
	"strings"
)

// algorithmKeywords are the lists that awf's own client narrows or reorders.
var algorithmKeywords = []string{"ciphers", "kexalgorithms", "macs", "hostkeyalgorithms"}

// writtenAlgorithms returns the lists of algorithms as the user wrote them. ssh -G
// prints only the result, in which its defaults look like the user's choices. An
// option overrides the files, whose lines are returned whichever host they are for.
func writtenAlgorithms(options, files []string) settings {
	written := settings{}
	for _, file := range files {
		content, _ := os.ReadFile(file) // a file that cannot be read again lists nothing
		for line := range strings.Lines(string(content)) {
			keyword, values, err := parseOption(line)
			if err != nil || !slices.Contains(algorithmKeywords, keyword) {
				continue
			}
			// SHA-1 is among ssh's default MACs, so adding it leaves no sign of which
			// host the line is for.
			if keyword != "macs" || !strings.HasPrefix(values[0], "+") {
				written.add(keyword, values[0])
			}
		}
	}
	for _, option := range slices.Backward(options) {
		keyword, values, err := parseOption(option)
		if err == nil && slices.Contains(algorithmKeywords, keyword) {
			written[keyword] = values[:1]
		}
	}
	return written
}

// Lists reports whether the user has named an algorithm in the list for keyword,
// as opposed to getting it among ssh's defaults.
func (h *Host) Lists(keyword, algorithm string) bool {
	return slices.ContainsFunc(h.writtenFor(keyword), func(value string) bool {
		return matchesAny(algorithmsIn(value), algorithm)
	})
}

// Orders reports whether the user has chosen what comes first in the list for keyword.
func (h *Host) Orders(keyword string) bool {
	return slices.ContainsFunc(h.writtenFor(keyword), func(value string) bool { return value[0] != '+' })
}

// writtenFor returns the written values that name algorithms to use, and that can
// have led to this host's list.
func (h *Host) writtenFor(keyword string) []string {
	keyword = strings.ToLower(keyword)
	inForce := strings.Split(h.settings.first(keyword), ",")
	var values []string
	for _, value := range h.written[keyword] {
		if leadsTo(value, inForce) {
			values = append(values, value)
		}
	}
	return values
}

// leadsTo reports whether value names algorithms to use, and agrees with the list in force.
func leadsTo(value string, inForce []string) bool {
	names := algorithmsIn(value)
	switch {
	case value == "" || value[0] == '-':
		return false
	case value[0] == '+':
		return true
	case value[0] == '^':
		return matchesAny(names[:1], inForce[0])
	}
	return !slices.ContainsFunc(inForce, func(algorithm string) bool { return !matchesAny(names, algorithm) })
}

// algorithmsIn returns the names or patterns in a value such as "+a,b*".
func algorithmsIn(value string) []string { return strings.Split(strings.TrimLeft(value, "+^-"), ",") }
