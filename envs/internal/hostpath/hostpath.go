// Package hostpath handles the paths of a machine, which need not be of the kind that this program runs on.
//
// Every path is written with slashes. On Windows an absolute one starts with a drive in upper
// case, as in "C:/Users/me".
package hostpath

import (
	"path"
	"strings"

	"github.com/awf/awf/internal/text"
)

// A Style is the way in which a machine writes paths.
type Style int

// The styles.
const (
	POSIX Style = iota
	Windows
)

// networkPrefix starts a Windows path that names a server or a device. It keeps its
// backslashes, because cleaning would turn two slashes into the root of a drive.
const networkPrefix = `\\`

// Of returns the style of an operating system, which is spelled as GOOS.
func Of(goos string) Style {
	if goos == "windows" {
		return Windows
	}
	return POSIX
}

// OfAbs returns the style in which an absolute path is written.
func OfAbs(p string) Style {
	if text.HasDrive(p) {
		return Windows
	}
	return POSIX
}

// Normalize rewrites a path that a user has typed in the one form. It does not clean it.
func (s Style) Normalize(p string) string {
	if s == POSIX {
		return p
	}
	p = strings.ReplaceAll(p, `\`, "/")
	if rest, ok := strings.CutPrefix(p, "//"); ok {
		return networkPrefix + rest
	}
	if strings.HasPrefix(p, "/") && text.HasDrive(p[1:]) {
		p = p[1:] // This is how SFTP writes it.
	}
	if !text.HasDrive(p) {
		return p
	}
	return strings.ToUpper(p[:2]) + "/" + strings.TrimPrefix(p[2:], "/")
}

// IsAbs reports whether a normalized path does not depend on the working directory, except for its drive.
func (s Style) IsAbs(p string) bool {
	return path.IsAbs(p) || s == Windows && (text.HasDrive(p) || strings.HasPrefix(p, networkPrefix))
}

// Resolve makes p absolute, for a user with these home and working directories. It does not clean
// it, because "link/.." and a trailing slash mean something to the kernel. An empty path stays empty.
func (s Style) Resolve(home, dir, p string) string {
	p = s.Normalize(p)
	switch {
	case path.IsAbs(p):
		return s.drive(dir) + p
	case p == "" || s.IsAbs(p):
		return p
	case p == "~":
		return home
	case strings.HasPrefix(p, "~/"):
		return strings.TrimSuffix(home, "/") + p[1:]
	}
	return strings.TrimSuffix(dir, "/") + "/" + p
}

// drive returns the drive at the start of p, such as "C:", or "".
func (s Style) drive(p string) string {
	if s == Windows && text.HasDrive(p) {
		return p[:2]
	}
	return ""
}

// Clean is [path.Clean] that normalizes p, and keeps the root of a drive.
func (s Style) Clean(p string) string {
	p = s.Normalize(p)
	drive := s.drive(p)
	return drive + path.Clean(p[len(drive):])
}

// Join is [path.Join] that cleans as [Style.Clean] does.
func (s Style) Join(elem ...string) string {
	joined := ""
	for _, e := range elem {
		if joined != "" {
			joined = strings.TrimSuffix(joined, "/") + "/"
		}
		joined += e
	}
	if joined == "" {
		return ""
	}
	return s.Clean(joined)
}

// IsLocal reports whether a path with slashes stays within the directory at which it starts.
func IsLocal(p string) bool {
	return p != "" && !path.IsAbs(p) && !strings.HasPrefix(path.Clean(p)+"/", "../")
}
