package sshconfig

import (
	"cmp"
	"crypto/sha1" // %C is defined as a SHA-1, and only names files
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// expandTilde returns the file that a path names. A leading ~ or ~user is that home directory.
func (a account) expandTilde(path string) string {
	first, _, _ := strings.Cut(filepath.ToSlash(path), "/")
	name, ok := strings.CutPrefix(first, "~")
	if !ok {
		return localPath(path)
	}
	if name == "" {
		return a.home + path[1:]
	}
	if other, err := user.Lookup(name); err == nil {
		return other.HomeDir + path[len(first):]
	}
	return path
}

// connectionHash is the key under which settings hold what ssh makes of %C, if it was asked.
const connectionHash = "%C"

// expander fills in the tokens of ssh_config(5).
type expander struct {
	host *Host
	me   account
}

// placeholder matches a token such as %h, or a variable such as ${HOME}.
var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`%.?|\$\{[^}]*\}`)
})

// paths expands ~, tokens and ${VARIABLES}, and leaves out "none" and repeats.
func (x expander) paths(values []string) ([]string, error) {
	var paths []string
	for _, value := range values {
		path, err := x.expand(x.me.expandTilde(value), os.LookupEnv)
		if err != nil {
			return nil, err
		}
		if !isNone(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// command expands tokens, and leaves variables for the shell.
func (x expander) command(value string) (string, error) {
	return x.expand(value, func(name string) (string, bool) { return "${" + name + "}", true })
}

// expand replaces the tokens in value, and asks variable for each variable's value.
func (x expander) expand(value string, variable func(string) (string, bool)) (expanded string, err error) {
	if !strings.ContainsAny(value, "%$") {
		return value, nil
	}
	tokens := x.tokens()
	expanded = placeholder().ReplaceAllStringFunc(value, func(match string) string {
		replacement, ok := tokens[match]
		if match[0] == '$' {
			replacement, ok = variable(match[2 : len(match)-1])
		}
		if !ok {
			err = fmt.Errorf("%q has no value in %q", match, value)
		}
		return replacement
	})
	return expanded, err
}

func (x expander) tokens() map[string]string {
	h := x.host
	local, _ := os.Hostname() // empty is the best stand-in
	short, _, _ := strings.Cut(local, ".")
	port := strconv.Itoa(h.Port)
	jump := lastJumpHost(h.settings.optional("proxyjump"))
	hash := fmt.Sprintf("%x", sha1.Sum([]byte(local+h.HostName+port+h.User+jump)))
	return map[string]string{
		"%%": "%",
		"%C": cmp.Or(h.settings.first(connectionHash), hash),
		"%d": x.me.home,
		"%h": h.HostName,
		"%i": strconv.Itoa(os.Getuid()),
		"%j": jump,
		"%k": cmp.Or(h.HostKeyAlias, h.Name),
		"%L": short,
		"%l": local,
		"%n": h.Name,
		"%p": port,
		"%r": h.User,
		"%u": x.me.name,
	}
}
