package targets

import "strings"

// SplitLocation parts "TARGET:PATH" as scp does. Without a colon before the first
// slash, s is a path on "local". In "ssh://host:port/path" the path is the
// target's own, so the one returned is empty, as it is for "host:".
func SplitLocation(s string) (target, path string) {
	if len(s) > 6 && strings.EqualFold(s[:6], "ssh://") {
		authority, _, _ := strings.Cut(s[6:], "/")
		// "ssh://host:port:path" names a path as the short form does.
		if colon := separator(authority); colon >= 0 {
			if again := separator(authority[colon+1:]); again >= 0 {
				return s[:6+colon+1+again], s[6+colon+again+2:]
			}
		}
		return s, ""
	}
	beforeSlash, _, _ := strings.Cut(s, "/")
	if colon := separator(beforeSlash); colon > 0 {
		return s[:colon], s[colon+1:]
	}
	return "local", s
}

// separator returns the index of the first colon that is not within an address.
func separator(s string) int {
	start := 0
	if open, colon := strings.IndexByte(s, '['), strings.IndexByte(s, ':'); open >= 0 && open < colon {
		start = max(strings.IndexByte(s, ']'), 0)
	}
	if colon := strings.IndexByte(s[start:], ':'); colon >= 0 {
		return start + colon
	}
	return -1
}
