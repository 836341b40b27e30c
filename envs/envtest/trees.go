package envtest

import (
	"cmp"
	"context"
	"strings"

	"github.com/awf/awf/envs"
)

var treeCases = []testCase{
	walkIsOrderedWithMetadata,
	walkFollowsOnlyItsRoot,
	walkKeepsOddNames,
	walkMatchesPatterns,
	walkFilters,
	walkFollowsGitignore,
	walkStopsAtItsLimit,
	walkPagesAndStopsWithItsCaller,
	walkNotesWhatItCannotRead,
	walkRefusesBadInput,
	globKeepsThePatternsPrefix,
	globFiltersAndLimits,
	grepFindsLinesInOrder,
	grepTakesExpressionsAndLiterals,
	grepSelectsFiles,
	grepSkipsWhatIsNotText,
	grepGivesContext,
	grepClipsLongLines,
	grepReadsProcFiles,
	grepStopsAtItsLimit,
	grepReportsEachFileOnce,
	grepStopsWithItsCaller,
	grepNotesWhatItCannotRead,
	grepRefusesBadInput,
}

// touch makes empty files, and their directories.
func (f *fixture) touch(paths string) {
	f.Helper()
	f.sh(`for p in ` + paths + `; do mkdir -p "$(dirname "$p")" && : >"$p" || exit; done`)
}

func (f *fixture) walkEntries(root string, opts envs.WalkOptions) (entries []envs.Entry, summary envs.Summary) {
	f.Helper()
	summary, err := f.env.Walk(f.ctx, root, opts, func(entry envs.Entry) error {
		entries = append(entries, entry)
		return nil
	})
	f.ok(err)
	return entries, summary
}

// walk returns the paths of a walk that must be complete.
func (f *fixture) walk(root string, opts envs.WalkOptions) string {
	f.Helper()
	entries, summary := f.walkEntries(root, opts)
	equal(f, summary, envs.Summary{})
	return entryPaths(entries)
}

func entryPaths(entries []envs.Entry) string {
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	return strings.Join(paths, " ")
}

func (f *fixture) walkError(root string, opts envs.WalkOptions) error {
	return errOf(f.env.Walk(f.ctx, root, opts, func(envs.Entry) error { return nil }))
}

func walkIsOrderedWithMetadata(f *fixture) {
	f.touch("b a/z a/y/x a.txt .hidden")
	f.sh("printf abc >b; mkdir empty" + f.onPOSIX("; mkfifo fifo; ln -s b link"))
	entries, _ := f.walkEntries(".", envs.WalkOptions{})
	equal(f, entryPaths(entries), ".hidden a a/y a/y/x a/z a.txt b empty"+f.onPOSIX(" fifo link"))
	for _, entry := range entries {
		equal(f, entry.FileInfo, f.stat(entry.Path))
	}
	equal(f, f.walk("empty", envs.WalkOptions{}), "")
}

func walkFollowsOnlyItsRoot(f *fixture) {
	f.skipOnWindows(noLinks)
	f.touch("tree/file outside/secret")
	f.sh("ln -s tree root; ln -s ../outside tree/out; ln -s . tree/loop")
	equal(f, f.walk("root", envs.WalkOptions{}), "file loop out")
	equal(f, f.walk("root/", envs.WalkOptions{Pattern: "out/*"}), "")
}

func walkKeepsOddNames(f *fixture) {
	var want []string
	for _, name := range f.oddNames() {
		f.write(name+"/"+name, "")
		want = append(want, name, name+"/"+name)
	}
	equal(f, f.walk(".", envs.WalkOptions{}), strings.Join(want, " "))
}

func walkMatchesPatterns(f *fixture) {
	f.touch("a.go .b.go c.md 'x[' src/d.go src/deep/e.go doc/f.md")
	for pattern, want := range map[string]string{
		"*.go":               ".b.go a.go",
		"./?.[gm]?":          "a.go c.md",
		"**/*.go":            ".b.go a.go src/d.go src/deep/e.go",
		"src/**":             "src src/d.go src/deep src/deep/e.go",
		"a.go/**":            "",
		"*/*.{go,md}":        "doc/f.md src/d.go",
		"{doc,src/deep}/?.*": "doc/f.md src/deep/e.go",
		"**/":                "doc src src/deep",
		"*/":                 "doc src",
		`x\[`:                "x[",
	} {
		equal(f, pattern+": "+f.walk(".", envs.WalkOptions{Pattern: pattern}), pattern+": "+want)
	}
}

func walkFilters(f *fixture) {
	f.touch(".root/.dir/a .root/a.log .root/keep.log .root/build/a .root/sub/build .root/sub/tmp/a .root/tmp")
	filtered := func(filter envs.Filter) string { return f.walk(".root", envs.WalkOptions{Filter: filter}) }
	equal(f, filtered(envs.Filter{SkipHidden: true}),
		"a.log build build/a keep.log sub sub/build sub/tmp sub/tmp/a tmp")
	equal(f, filtered(envs.Filter{Exclude: []string{"*.log", "!keep.log", "/build", "tmp/", ".root"}}),
		".dir .dir/a keep.log sub sub/build tmp")
}

func walkFollowsGitignore(f *fixture) {
	f.touch("top/.git/HEAD top/sub/a.out1 top/sub/kept.out1 top/sub/private")
	f.touch("top/sub/made/a top/sub/inner/.git/HEAD top/sub/inner/b.out1")
	f.write("top/.git/info/exclude", "private\n")
	f.write("top/.gitignore", "*.out1\n/sub/made/\n")
	f.write("top/sub/.gitignore", "!kept.out1\n")
	f.sh(f.linkTo("top/sub"))
	opts := envs.WalkOptions{Filter: envs.Filter{Gitignore: true}}
	for _, root := range strings.Fields("top/sub" + f.onPOSIX(" link")) {
		equal(f, f.walk(root, opts), ".gitignore inner inner/b.out1 kept.out1")
	}
	equal(f, f.walk("top/sub/made", opts), "a")

	f.touch("plain/a.out1 plain/b plain/odd/c")
	f.write("plain/.gitignore", "*.out1\n")
	f.sh(cmp.Or(f.onPOSIX("mkfifo"), "mkdir") + " plain/odd/.gitignore")
	equal(f, f.walk("plain", opts), ".gitignore b odd odd/.gitignore odd/c")
}

func walkStopsAtItsLimit(f *fixture) {
	f.touch("a/b c")
	entries, summary := f.walkEntries(".", envs.WalkOptions{Limit: 2})
	equal(f, entryPaths(entries), "a a/b")
	equal(f, summary, envs.Summary{Truncated: true})
	equal(f, f.walk(".", envs.WalkOptions{Limit: 3}), "a a/b c")
}

func walkPagesAndStopsWithItsCaller(f *fixture) {
	f.sh(`i=0; while [ $i -lt 1500 ]; do : >$i; i=$((i+1)); done`)
	equal(f, f.walk(".", envs.WalkOptions{}), strings.Join(f.names("."), " "))

	visits := 0
	_, err := f.env.Walk(f.ctx, ".", envs.WalkOptions{}, func(envs.Entry) error { visits++; return errCaller })
	f.fails(err, envs.ErrCallback, errCaller)
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	_, err = f.env.Walk(ctx, ".", envs.WalkOptions{}, func(envs.Entry) error { visits++; cancel(); return nil })
	f.fails(err, envs.ErrAborted)
	equal(f, visits, 2)

	// Entries that vanish meanwhile are no error.
	summary, err := f.env.Walk(f.ctx, ".", envs.WalkOptions{}, func(entry envs.Entry) error {
		if entry.Path == "0" {
			f.sh("rm -f ./*")
		}
		return nil
	})
	f.ok(err)
	equal(f, summary, envs.Summary{})
}

func walkNotesWhatItCannotRead(f *fixture) {
	f.skipOnWindows(noModes)
	f.touch("closed/a listed/dir/b open/c")
	f.sh("chmod 0 closed; chmod 444 listed")
	if f.isRoot() {
		equal(f, f.walk(".", envs.WalkOptions{}), "closed closed/a listed listed/dir listed/dir/b open open/c")
		return
	}
	entries, summary := f.walkEntries(".", envs.WalkOptions{})
	equal(f, entryPaths(entries), "closed listed open open/c")
	equal(f, summary.Unreadable, []envs.Unreadable{denied("closed"), denied("listed/dir")})
	f.fails(f.walkError("closed", envs.WalkOptions{}), envs.ErrPermissionDenied)

	// What is left out, or cannot match, is not opened.
	equal(f, f.walk(".", envs.WalkOptions{Pattern: "o*/**/c"}), "open/c")
	equal(f, f.walk(".", envs.WalkOptions{Pattern: "*"}), "closed listed open")
	equal(f, f.walk(".", envs.WalkOptions{Filter: envs.Filter{Exclude: []string{"*ed"}}}), "open open/c")
}

func denied(path string) envs.Unreadable {
	return envs.Unreadable{Path: path, Kind: envs.ErrPermissionDenied, Message: "permission denied"}
}

func walkRefusesBadInput(f *fixture) {
	f.touch("file")
	for _, opts := range []envs.WalkOptions{{}, {Filter: envs.Filter{Gitignore: true}}} {
		f.fails(f.walkError("missing", opts), envs.ErrNotFound)
		f.fails(f.walkError("file", opts), envs.ErrNotDirectory)
		f.fails(f.walkError("", opts), envs.ErrInvalid)
	}
	for _, opts := range []envs.WalkOptions{
		{Limit: -1}, {Pattern: "[a"}, {Pattern: "/a"}, {Pattern: "*/../a"},
		{Filter: envs.Filter{Exclude: []string{"[a"}}},
	} {
		f.fails(f.walkError(".", opts), envs.ErrInvalid)
	}
}
