package ignore_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/awf/awf/envs/internal/ignore"
)

// skips judges a path below /top/root, which is a directory if it ends in a slash.
func skips(t *testing.T, opts ignore.Options, files map[string]string, path string) bool {
	t.Helper()
	dir, err := ignore.Root("/top/root", opts, func(path string) ([]byte, error) {
		if !opts.Gitignore {
			t.Errorf("read %s for nothing", path)
		}
		if content, ok := files[path]; ok {
			return []byte(content), nil
		}
		return nil, fs.ErrNotExist
	})
	if err != nil {
		t.Fatal(err)
	}
	for {
		name, rest, isDir := strings.Cut(path, "/")
		if skipped := dir.Judge(name, isDir) == ignore.Skip; skipped || rest == "" {
			return skipped
		}
		dir, path = dir.Enter(name), rest
	}
}

func TestExclude(t *testing.T) {
	opts := ignore.Options{
		Exclude: []string{"*.log", "!keep.log", "./build", "tmp/", "#*#", "", strings.Repeat("*a", 40) + "b"},
	}
	for path, want := range map[string]bool{
		"sub/a.log": true, "keep.log": false, "build/a": true, "sub/build": false, "sub/tmp/": true, "tmp": false,
		"#draft#": true, ".git/": false, strings.Repeat("a", 200): false,
	} {
		if got := skips(t, opts, nil, path); got != want {
			t.Errorf("%s is skipped: %v", path, got)
		}
	}
}

func TestOutsideARepository(t *testing.T) {
	opts := ignore.Options{Gitignore: true, GlobalIgnore: "/global", Exclude: []string{"excluded", "!ignored"}}
	files := map[string]string{
		"/top/.gitignore": "*", "/global": "/personal", "/top/root/.gitignore": "ignored\n!excluded",
	}
	for path, want := range map[string]bool{
		"other": false, "sub/ignored": true, "excluded": true, "personal": true, "sub/.git": true,
	} {
		if got := skips(t, opts, files, path); got != want {
			t.Errorf("%s is skipped: %v", path, got)
		}
	}
}

func TestInclude(t *testing.T) {
	opts := ignore.Options{
		Gitignore: true,
		Include:   []string{"/dist", "!*.map", "build/*/app", "/.git", "/cache/**/keep"},
		Exclude:   []string{"secret"},
	}
	files := map[string]string{"/top/root/.gitignore": "dist\nbuild\ncache\n", "/top/root/build/.gitignore": "!*"}
	for path, want := range map[string]bool{
		"dist/a/b.js": false, "dist/a/b.map": true, "dist/secret": true, "sub/dist/": true, "a.map": false,
		"build/arm/app": false, "build/arm/app.o": true, "build/arm/deep/": true, "build/other": true,
		".git/": true, "dist/.git/": true, "cache/a/b/keep/c": false, "cache/a/b/c": true,
	} {
		if got := skips(t, opts, files, path); got != want {
			t.Errorf("%s is skipped: %v", path, got)
		}
	}
}

func TestBadPatternIsNamed(t *testing.T) {
	for _, pattern := range []string{"x[a", `x\`, "x[[:bogus:]]"} {
		_, err := ignore.Root("/", ignore.Options{Exclude: []string{pattern}}, nil)
		if err == nil || !strings.Contains(err.Error(), pattern) {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}
