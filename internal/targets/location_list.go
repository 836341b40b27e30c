package targets

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

// These match the start of what is left of a list. A host may hold ranges, and IPv6 addresses in brackets.
var (
	hostItem    = regexp.MustCompile(`^(?:[^,:/\[]|\[[^\]/]*\])*`)
	fileItem    = regexp.MustCompile(`^@[^,:]*`)
	portSuffix  = regexp.MustCompile(`^(:[0-9]+)[,:]`)
	groupSuffix = regexp.MustCompile(`^(:[\pL\pN_][\pL\pN_.-]*)[,:]`)

	rangeInBrackets = regexp.MustCompile(`\[[^\]:]*\]`)
)

// SplitListLocation splits "LIST:PATH", where LIST is what [Expand] reads and is more than one plain
// target. It reports false for any other word, which is for [SplitLocation]. "@FILE:a:b" is
// the path b on the group a; the path a:b is written "@FILE:./a:b".
func SplitListLocation(s string) (list, path string, ok bool) {
	end := listEnd(s)
	if end < 0 {
		return "", "", false
	}
	list = s[:end]
	isPlain := !strings.Contains(list, ",") && !strings.HasPrefix(list, "@") && !rangeInBrackets.MatchString(list)
	if isPlain || isLocalPath(s) {
		return "", "", false
	}
	return list, s[end+1:], true
}

// listEnd returns the index of the colon that ends the list at the start of s, or -1.
func listEnd(s string) int {
	item := strings.TrimLeft(s, " !")
	var rest string
	var suffix *regexp.Regexp
	switch {
	case strings.HasPrefix(item, "@"):
		rest = item[len(fileItem.FindString(item)):]
		suffix = groupSuffix
	case strings.HasPrefix(item, scheme):
		rest = item[len(scheme)+len(hostItem.FindString(item[len(scheme):])):]
		suffix = portSuffix
		if !suffix.MatchString(rest) && strings.HasPrefix(rest, ":") {
			return -1 // After a URL's host comes its port, never a path.
		}
	default:
		rest = item[len(hostItem.FindString(item)):]
	}

	if suffix != nil {
		if match := suffix.FindStringSubmatch(rest); match != nil {
			if end := endAfterItem(s, rest[len(match[1]):]); end >= 0 || suffix == portSuffix {
				return end
			}
		}
	}
	return endAfterItem(s, rest)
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

// isLocalPath settles a word such as "@inventory/prod:app", which has a slash before its first colon
// and so has the form of a local path. It is one unless "@inventory" is not here and "inventory" is.
func isLocalPath(s string) bool {
	beforeColon, _, _ := strings.Cut(s, ":")
	first, _, hasSlash := strings.Cut(beforeColon, "/")
	if !hasSlash {
		return false
	}
	if _, err := os.Lstat(first); !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	dir := first[strings.LastIndexByte(first, ',')+1:]
	dir = strings.TrimPrefix(strings.TrimLeft(dir, " !"), "@")
	_, err := os.Stat(dir + "/")
	// A shell leaves the tilde of "@~/hosts" as it is. The list's error is more use than a directory "@~".
	return err != nil && dir != "~"
}
