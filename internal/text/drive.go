package text

// HasDrive reports whether a path is a Windows drive such as "C:", or starts with one and a slash or a backslash.
func HasDrive(path string) bool {
	if len(path) < 2 || path[1] != ':' || len(path) > 2 && path[2] != '/' && path[2] != '\\' {
		return false
	}
	return 'A' <= path[0] && path[0] <= 'Z' || 'a' <= path[0] && path[0] <= 'z'
}
