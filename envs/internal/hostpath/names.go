package hostpath

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/awf/awf/internal/hint"
)

// A pathError says why a machine cannot use a path. It wraps [fs.ErrInvalid] or [errors.ErrUnsupported].
type pathError struct {
	reason string
	kind   error
}

func (e *pathError) Error() string { return e.reason }
func (e *pathError) Unwrap() error { return e.kind }

// Check returns an error if the machine cannot hold one of the names in a normalized or a relative
// path. Windows would take such a name for a device, a part of a file, or another name.
func (s Style) Check(p string) error {
	if s == POSIX {
		return nil
	}
	for name := range strings.SplitSeq(p, "/") {
		if reason := windowsObjection(name); reason != "" {
			err := &pathError{fmt.Sprintf("Windows cannot hold the name %q: %s", name, reason), fs.ErrInvalid}
			return hint.With(err, "choose another name, or leave it out of a copy with --exclude")
		}
	}
	return nil
}

// CheckAbs is [Style.Check] for a path from [Style.Resolve].
func (s Style) CheckAbs(p string) error {
	if s == Windows && strings.HasPrefix(p, networkPrefix) {
		err := &pathError{"a path on Windows must be on a drive", errors.ErrUnsupported}
		return hint.With(err, "give the share a drive letter with `net use`")
	}
	return s.Check(p[len(s.drive(p)):])
}

// windowsObjection says what is wrong with a name, or returns "".
func windowsObjection(name string) string {
	forbidden := strings.IndexFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune(`<>:"|?*\`, r) })
	switch {
	case name == "." || name == "..":
		return ""
	case forbidden >= 0:
		return fmt.Sprintf("it has the character %q", name[forbidden])
	case !utf8.ValidString(name):
		return "it is not UTF-8"
	case strings.HasSuffix(name, ".") || strings.HasSuffix(name, " "):
		return "it ends with a dot or a space"
	case isDevice(name):
		return "it is the name of a device"
	}
	return ""
}

// isDevice reports whether some version of Windows takes a name for a device, whatever its extension.
func isDevice(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	stem = strings.ToUpper(strings.TrimRight(stem, " "))
	if strings.HasPrefix(stem, "COM") || strings.HasPrefix(stem, "LPT") {
		number := stem[3:]
		return utf8.RuneCountInString(number) == 1 && strings.Contains("123456789¹²³", number)
	}
	return slices.Contains([]string{"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"}, stem)
}
