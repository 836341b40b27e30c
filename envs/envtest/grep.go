package envtest

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/awf/awf/envs"
)

func (f *fixture) grepMatches(root string, opts envs.GrepOptions) (matches []envs.Match, summary envs.Summary) {
	f.Helper()
	summary, err := f.env.Grep(f.ctx, root, opts, func(match envs.Match) error {
		matches = append(matches, match)
		return nil
	})
	f.ok(err)
	return matches, summary
}

// grep returns the "path:line" of each match of a search that must be complete.
func (f *fixture) grep(root string, opts envs.GrepOptions) string {
	f.Helper()
	matches, summary := f.grepMatches(root, opts)
	equal(f, summary, envs.Summary{})
	places := make([]string, len(matches))
	for i, match := range matches {
		places[i] = fmt.Sprintf("%s:%d", match.Path, match.Line)
	}
	return strings.Join(places, " ")
}

func (f *fixture) grepError(root string, opts envs.GrepOptions) error {
	return errOf(f.env.Grep(f.ctx, root, opts, func(envs.Match) error { return nil }))
}

func grepFindsLinesInOrder(f *fixture) {
	f.write("b", "no\n\xffé hit hit\r\nunended hit")
	f.write("a/c", "\ufeffhit\n")
	f.sh(f.linkTo("a/c"))
	matches, _ := f.grepMatches(".", envs.GrepOptions{Pattern: "hit"})
	equal(f, matches, []envs.Match{
		{Path: "a/c", Line: 1, Column: 1, Text: "hit"},
		{Path: "b", Line: 2, Column: 5, Text: "\xffé hit hit"},
		{Path: "b", Line: 3, Column: 9, Text: "unended hit"},
	})
	equal(f, f.grep("b", envs.GrepOptions{Pattern: "hit$"}), ".:2 .:3")
	equal(f, f.grep(cmp.Or(f.onPOSIX("link"), "a/c"), envs.GrepOptions{Pattern: "^hit", Glob: "other"}), ".:1")
}

func grepTakesExpressionsAndLiterals(f *fixture) {
	f.write("f", "a.c\nabc\nA.C\nÉté\n\xff(\n")
	for want, opts := range map[string]envs.GrepOptions{
		"f:1 f:2":             {Pattern: "a.c"},
		"f:1":                 {Pattern: "a.c", Literal: true},
		"f:1 f:2 f:3":         {Pattern: "a.c", IgnoreCase: true},
		"f:1 f:3":             {Pattern: "a.c", Literal: true, IgnoreCase: true},
		"f:4":                 {Pattern: "éTÉ", IgnoreCase: true},
		"f:5":                 {Pattern: "\xff(", Literal: true},
		"f:1 f:2 f:3 f:4 f:5": {},
		"":                    {Pattern: `c\sa`},
	} {
		equal(f, f.grep(".", opts), want)
	}
}

func grepSelectsFiles(f *fixture) {
	for _, path := range []string{".h.go", "a.go", "a.md", "made/b.go", "src/c.go"} {
		f.write(path, "hit\n")
	}
	f.write(".gitignore", "made\n")
	for want, opts := range map[string]envs.GrepOptions{
		".h.go:1 a.go:1 made/b.go:1 src/c.go:1": {Glob: "*.go"},
		"src/c.go:1":                            {Glob: "src/*"},
		"a.go:1 src/c.go:1": {Filter: envs.Filter{Gitignore: true, SkipHidden: true,
			Exclude: []string{"*.md"}}},
	} {
		opts.Pattern = "hit"
		equal(f, f.grep(".", opts), want)
	}
}

func grepSkipsWhatIsNotText(f *fixture) {
	f.write("binary", "hit\n\x00")
	f.write("late", strings.Repeat("\n", 8000)+"\x00hit")
	f.sh(": >empty" + f.onPOSIX("; mkfifo fifo; ln -s late link"))
	equal(f, f.grep(".", envs.GrepOptions{Pattern: "hit"}), "late:8001")
	equal(f, f.grep("binary", envs.GrepOptions{Pattern: "hit"}), "")
}

func grepGivesContext(f *fixture) {
	f.write("a", "hit1\n2\nhit3\n4\n5\n6\n7\n8\nhit9\n")
	f.write("b", "hit")
	matches, _ := f.grepMatches(".", envs.GrepOptions{Pattern: "hit", Context: 2})
	var got []string
	for _, match := range matches {
		got = append(got, fmt.Sprint(match.Before, match.After))
	}
	equal(f, got, []string{"[] [2 hit3]", "[hit1 2] [4 5]", "[7 8] []", "[] []"})
}

func grepClipsLongLines(f *fixture) {
	for _, length := range []int{1000, 100_000} {
		padding := strings.Repeat("日", length)
		f.write("f", padding+"\n"+padding+"hit"+padding+"\nend\n")
		for _, opts := range []envs.GrepOptions{{Pattern: "hit", Literal: true}, {Pattern: "h.t"}} {
			opts.Context = 1
			matches, _ := f.grepMatches("f", opts)
			equal(f, len(matches), 1)
			text := matches[0].Text
			f.contains(text, padding[:450]+"hit"+padding[:450])
			equal(f, len(text) <= 1000 && utf8.ValidString(text), true)
			equal(f, matches[0], envs.Match{
				Path: ".", Line: 2, Column: int64(len(padding) + 1), Text: text, Clipped: true,
				Before: []string{padding[:999]}, After: []string{"end"},
			})
		}
	}
}

func grepReadsProcFiles(f *fixture) {
	if f.env.Info().OS != "linux" {
		f.Skip("only Linux has /proc")
	}
	equal(f, f.grep("/proc/version", envs.GrepOptions{Pattern: "^Linux"}), ".:1")
}

func grepStopsAtItsLimit(f *fixture) {
	f.write("a", "hit\nhit\n")
	f.write("b", "hit\n")
	for root, limit := range map[string]int{".": 2, "a": 1} {
		matches, summary := f.grepMatches(root, envs.GrepOptions{Pattern: "hit", Limit: limit, Context: 1})
		equal(f, len(matches), limit)
		equal(f, matches[0].After, []string{"hit"})
		equal(f, summary, envs.Summary{Truncated: true})
	}
	equal(f, f.grep(".", envs.GrepOptions{Pattern: "hit", Limit: 3}), "a:1 a:2 b:1")
}

func grepReportsEachFileOnce(f *fixture) {
	f.write("a", "no\nhit hit\nhit\n")
	f.write("b", "no\n")
	f.write("c", "hit")
	equal(f, f.grep(".", envs.GrepOptions{Pattern: "hit", FirstOnly: true, Limit: 2}), "a:2 c:1")
	matches, summary := f.grepMatches(".", envs.GrepOptions{Pattern: "hit", Count: true, Limit: 1})
	equal(f, matches, []envs.Match{{Path: "a", Line: 2, Column: 1, Text: "hit hit", Count: 2}})
	equal(f, summary, envs.Summary{Truncated: true})
}

func grepStopsWithItsCaller(f *fixture) {
	f.write("f", strings.Repeat("hit\n", 5000))
	visits := 0
	_, err := f.env.Grep(f.ctx, ".", envs.GrepOptions{}, func(envs.Match) error { visits++; return errCaller })
	f.fails(err, envs.ErrCallback, errCaller)
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	_, err = f.env.Grep(ctx, ".", envs.GrepOptions{}, func(envs.Match) error { visits++; cancel(); return nil })
	f.fails(err, envs.ErrAborted)
	equal(f, visits, 2)
}

func grepNotesWhatItCannotRead(f *fixture) {
	f.skipOnWindows(noModes)
	f.sh("mkdir closed; for p in closed/a open secret; do echo hit >$p; done; chmod 0 closed secret")
	if f.isRoot() {
		equal(f, f.grep(".", envs.GrepOptions{}), "closed/a:1 open:1 secret:1")
		return
	}
	matches, summary := f.grepMatches(".", envs.GrepOptions{})
	equal(f, len(matches), 1)
	equal(f, summary.Unreadable, []envs.Unreadable{denied("closed"), denied("secret")})
	f.fails(f.grepError("secret", envs.GrepOptions{}), envs.ErrPermissionDenied)
}

func grepRefusesBadInput(f *fixture) {
	f.fails(f.grepError("missing", envs.GrepOptions{}), envs.ErrNotFound)
	if !f.onWindows() {
		f.sh("mkfifo fifo")
		f.fails(f.grepError("fifo", envs.GrepOptions{}), envs.ErrInvalid)
	}
	for _, opts := range []envs.GrepOptions{
		{Pattern: "("}, {Pattern: `a\nb`}, {Pattern: "a\nb", Literal: true}, {Pattern: strings.Repeat("x", 1<<17)},
		{Glob: "{a"}, {Context: -1}, {Context: 101}, {Limit: -1},
	} {
		f.fails(f.grepError(".", opts), envs.ErrInvalid)
	}
}
