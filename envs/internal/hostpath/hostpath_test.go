package hostpath

import (
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/awf/awf/internal/hint"
)

func TestWindowsPathsHaveOneForm(t *testing.T) {
	for typed, want := range map[string]string{
		`c:\Users\me\`: "C:/Users/me", "C:": "C:/", `e:\`: "E:/", "C:/a/../..": "C:/", "/c:/x": "C:/x",
		"/": "D:/", `\x`: "D:/x", `a\b`: "D:/work/a/b", "../..": "D:/", "a:b": "D:/work/a:b",
		"~": "C:/Users/me", `~\x`: "C:/Users/me/x", "~x": "D:/work/~x", "//server/share": `\\server/share`,
	} {
		if got := Windows.Clean(Windows.Resolve("C:/Users/me", "D:/work", typed)); got != want {
			t.Errorf("%q became %q, want %q", typed, got, want)
		}
	}
}

func TestPOSIXKnowsNoDrivesOrBackslashes(t *testing.T) {
	for typed, want := range map[string]string{`c:\x`: `/work/c:\x`, "C:/x": "/work/C:/x", "//x": "//x", "": ""} {
		got := POSIX.Resolve("/home", "/work", typed)
		if got != want || POSIX.CheckAbs(got) != nil {
			t.Errorf("%q became %q, want %q", typed, got, want)
		}
	}
	for _, elem := range [][]string{nil, {"", ""}, {"", "a", "", "../b/"}, {"/", "/a"}, {"C:", ".."}} {
		if got, want := POSIX.Join(elem...), path.Join(elem...); got != want {
			t.Errorf("%q joined as %q, want %q", elem, got, want)
		}
	}
}

func TestJoinKeepsTheRoot(t *testing.T) {
	for want, elem := range map[string][]string{"C:/": {"C:/", ".."}, "C:/a": {"c:", "a"}, "/a": {"/", "a"}} {
		if got := Windows.Join(elem...); got != want {
			t.Errorf("%q joined as %q, want %q", elem, got, want)
		}
	}
}

func TestNamesThatWindowsCannotHold(t *testing.T) {
	for _, name := range []string{
		"aux.c", "NUL", "con .txt", "com1", "LPT²", "conin$", "a:b", "C:", `a\b`, `..\x`, "dot.", "space ", "...",
		"a*", "a?", `"`, "<", ">", "|", "new\nline", "\xff",
	} {
		err := Windows.Check("dir/" + name + "/file")
		if !errors.Is(err, fs.ErrInvalid) || !strings.Contains(err.Error(), strconv.Quote(name)) || hint.Of(err) == "" {
			t.Errorf("%q gave %v", name, err)
		}
	}
	for _, name := range []string{"auxiliary.c", "a.aux", "com", "com10", ".git", " lead", "日本", "a/../b/./"} {
		if err := Windows.CheckAbs("C:/" + name); err != nil {
			t.Error(err)
		}
	}
	for _, typed := range []string{`\\server\share`, `\\.\pipe\x`, `\\?\C:\x`} {
		if err := Windows.CheckAbs(Windows.Normalize(typed)); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%q gave %v", typed, err)
		}
	}
}

func TestIsLocal(t *testing.T) {
	for p, want := range map[string]bool{
		".": true, "a/../b": true, "..a": true, "aux.c": true, "": false, "/a": false, "..": false, "a/../../b": false,
	} {
		if IsLocal(p) != want {
			t.Errorf("IsLocal(%q) is not %v", p, want)
		}
	}
}
