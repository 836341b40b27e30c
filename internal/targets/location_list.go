package targets

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/awf/awf/internal/lazy"
)

// These match the start of what is left of a list. A host may hold ranges, and IPv6 addresses in brackets.
var (
	hostItem    = lazy.Regexp(`^(?:[^,:/\[]|\[[^\]/]*\])*`)
	fileItem    = lazy.Regexp(`^@:?[^,:]*`)
	driveItem   = lazy.Regexp(`^@:?([A-Za-z]:[\\/][^,:]*)`)
	portSuffix  = lazy.Regexp(`^(:[0-9]+)[,:]`)
	groupSuffix = lazy.Regexp(`^(:[\pL\pN_][\pL\pN_.-]*)[,:]`)

	fileStart       = lazy.Regexp(`(?:^|,)[ !]*@`)
	markedFileStart = lazy.Regexp(`((?:^|,)[ !]*@):`)
	rangeInBrackets = lazy.Regexp(`\[[^\]:]*\]`)
)

// SplitListLocation splits "LIST:PATH", where LIST is what [Expand] reads and is more than one plain
// target. It reports false for any other word, which is for [SplitLocation]. "@FILE:a:b" is
// the path b on the group a; the path a:b is written "@FILE:./a:b". A slash before the first colon makes
// a word a local path, so "@FILE" may be written "@:FILE", as in "@:inventory/prod:app".
func SplitListLocation(s string) (list, path string, ok bool) {
	end := listEnd(s)
	if end < 0 {
		return "", "", false
	}
	list = s[:end]
	isPlain := !strings.Contains(list, ",") && !strings.HasPrefix(list, "@") && !rangeInBrackets().MatchString(list)
	if isPlain || hasSlashFirst(s) {
		return "", "", false
	}
	return markedFileStart().ReplaceAllString(list, "$1"), s[end+1:], true
}

// listEnd returns the index of the colon that ends the list at the start of s, or -1.
func listEnd(s string) int {
	item := strings.TrimLeft(s, " !")
	var rest string
	var suffix *regexp.Regexp
	switch {
	case strings.HasPrefix(item, "@"):
		rest = afterFile(item)
		suffix = groupSuffix()
	case strings.HasPrefix(item, scheme):
		rest = item[len(scheme)+len(hostItem().FindString(item[len(scheme):])):]
		suffix = portSuffix()
		if !suffix.MatchString(rest) && strings.HasPrefix(rest, ":") {
			return -1 // After a URL's host comes its port, never a path.
		}
	default:
		rest = item[len(hostItem().FindString(item)):]
	}

	if suffix != nil {
		if match := suffix.FindStringSubmatch(rest); match != nil {
			if end := endAfterItem(s, rest[len(match[1]):]); end >= 0 || suffix == portSuffix() {
				return end
			}
		}
	}
	return endAfterItem(s, rest)
}

// afterFile returns what follows the "@FILE" at the start of item. On Windows the colon of a drive is part of FILE.
func afterFile(item string) string {
	if match := driveItem().FindStringSubmatch(item); match != nil && filepath.IsAbs(match[1]) {
		return item[len(match[0]):]
	}
	return item[len(fileItem().FindString(item)):]
}

// endAfterItem is listEnd for an s in which rest follows an item.
func endAfterItem(s, rest string) int {
	at := len(s) - len(rest)
	if strings.HasPrefix(rest, ":") {
		return at
	}
	if !strings.HasPrefix(rest, ",") {
		return -1
	}
	if end := listEnd(rest[1:]); end >= 0 {
		return at + 1 + end
	}
	return -1
}

// hasSlashFirst reports whether a slash comes before the first colon, which makes a word a local path.
func hasSlashFirst(s string) bool {
	beforeColon, _, _ := strings.Cut(s, ":")
	return strings.Contains(beforeColon, "/")
}

// AsListLocation takes a local path such as "@inventory/prod:app", and returns the word that means a path
// on the hosts of that file. It reports false unless that was probably meant, since there is no "@inventory" here.
func AsListLocation(s string) (word string, ok bool) {
	first, _, _ := strings.Cut(s, "/")
	at := fileStart().FindStringIndex(first)
	if at == nil || !hasSlashFirst(s) {
		return "", false
	}
	if _, err := os.Lstat(first); !errors.Is(err, fs.ErrNotExist) {
		return "", false
	}
	word = s[:at[1]] + ":" + s[at[1]:]
	_, _, ok = SplitListLocation(word)
	return word, ok
}
