package targets

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SplitLocation splits "TARGET:PATH" as scp does. Without a colon before the first
// slash, s is a path on "local". In "ssh://host:port/path" the path is part of the
// target, so the path that is returned is empty, as it is for "host:". On Windows a word
// that starts with a drive, such as C:\x, is local too.
func SplitLocation(s string) (target, path string) {
	if filepath.VolumeName(s) != "" && s[0] != '@' {
		return "local", s
	}
	if len(s) > len(scheme) && strings.EqualFold(s[:len(scheme)], scheme) {
		return splitURL(s)
	}
	beforeSlash, _, _ := strings.Cut(s, "/")
	if colon := colonIndex(beforeSlash); colon > 0 {
		return s[:colon], s[colon+1:]
	}
	return "local", s
}

// SplitNestedAlias splits a word such as "prod/web1:path", which [SplitLocation] takes
// for a local path. It does so only if the word cannot be one, because there is no
// "prod" here, and if a Host entry with a slash in configFile covers the alias.
func SplitNestedAlias(s, configFile string) (target, path string, ok bool) {
	target, path, hasColon := strings.Cut(s, ":")
	first, _, hasSlash := strings.Cut(target, "/")
	if !hasColon || !hasSlash || first == "" {
		return "", "", false
	}
	if _, err := os.Lstat(first); !errors.Is(err, fs.ErrNotExist) {
		return "", "", false
	}

	// In ssh's patterns, unlike those of filepath, a wildcard matches a slash.
	flatten := strings.NewReplacer("/", " ").Replace
	alias := target[strings.LastIndexByte(first, '@')+1:]
	covers := func(entry string) bool {
		matched, _ := filepath.Match(flatten(entry), flatten(alias)) // a malformed pattern covers nothing
		return matched && strings.Contains(entry, "/")
	}
	if !slices.ContainsFunc(hostEntries(configFile), covers) {
		return "", "", false
	}
	return target, path, true
}

// splitURL splits "ssh://host:port:path" at the colon after the port. Any other URL
// is a target as a whole.
func splitURL(url string) (target, path string) {
	authority, _, _ := strings.Cut(url[len(scheme):], "/")
	hostLength := colonIndex(authority)
	if hostLength < 0 {
		return url, ""
	}
	portLength := colonIndex(authority[hostLength+1:])
	if portLength < 0 {
		return url, ""
	}
	end := len(scheme) + hostLength + 1 + portLength
	return url[:end], url[end+1:]
}

// colonIndex returns the index of the first colon that is not inside a bracketed
// IPv6 address, or -1.
func colonIndex(s string) int {
	start := 0
	bracket := strings.IndexByte(s, '[')
	if bracket >= 0 && bracket < strings.IndexByte(s, ':') {
		start = max(strings.IndexByte(s, ']'), 0)
	}
	if colon := strings.IndexByte(s[start:], ':'); colon >= 0 {
		return start + colon
	}
	return -1
}
