package targets

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxIncludeDepth is how deeply Include lines may nest, as in OpenSSH.
const maxIncludeDepth = 16

// notInAlias holds the characters that make a Host entry a pattern, and those that
// would turn it into a command if bash inserted it as a completion.
const notInAlias = "*?!'`$;&|<>(){}\\"

// Aliases returns, sorted, the hosts that an ssh_config file and its includes name
// outright. It is for suggestions: what cannot be read is left out, and only ssh
// decides what a name means. An empty path stands for the user's own file.
func Aliases(path string) []string {
	return slices.DeleteFunc(hostEntries(path), func(entry string) bool {
		return strings.ContainsAny(entry, notInAlias)
	})
}

// hostEntries returns, sorted, the names and patterns on the Host lines of an
// ssh_config file and its includes.
func hostEntries(path string) []string {
	home, _ := os.UserHomeDir()
	if path == "" {
		path = filepath.Join(home, ".ssh", "config")
	}
	r := aliasReader{home: home, seen: map[string]bool{}}
	r.read(path, 0)
	slices.Sort(r.names)
	return slices.Compact(r.names)
}

type aliasReader struct {
	home  string
	seen  map[string]bool
	names []string
}

func (r *aliasReader) read(path string, depth int) {
	if r.seen[path] || depth > maxIncludeDepth {
		return
	}
	r.seen[path] = true

	isSeparator := func(c rune) bool { return c <= ' ' || strings.ContainsRune("=\"\ufeff", c) }
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.FieldsFunc(line, isSeparator)
		if len(words) == 0 {
			continue
		}
		keyword := strings.ToLower(words[0])
		for _, argument := range words[1:] {
			switch keyword {
			case "host":
				r.names = append(r.names, argument)
			case "include":
				r.include(argument, depth+1)
			}
		}
	}
}

func (r *aliasReader) include(pattern string, depth int) {
	if rest, inHome := strings.CutPrefix(pattern, "~/"); inHome {
		pattern = filepath.Join(r.home, rest)
	} else if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(r.home, ".ssh", pattern)
	}
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		r.read(path, depth)
	}
}
