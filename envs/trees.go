package envs

import (
	"context"

	"github.com/awf/awf/envs/internal/sealed"
)

// Filter leaves parts of a tree out. A directory that is left out is not entered.
// The root of a tree is never left out. The zero value keeps everything.
type Filter struct {
	// Exclude holds patterns in the syntax of .gitignore, relative to the root:
	// "*.log" matches at any depth, "/build" only at the top, "tmp/" only directories.
	// A pattern that starts with "!" takes back earlier ones in this list.
	Exclude []string
	// Gitignore leaves out what git would ignore, and .git itself. It needs
	// neither git nor a repository. A file that git tracks is not ignored.
	Gitignore bool
	// SkipHidden leaves out names that start with a dot.
	SkipHidden bool
	// Include holds patterns like those of Exclude, for what to keep although git
	// ignores it or a directory above it. It does not bring back .git, or what
	// Exclude or SkipHidden leave out.
	Include []string
}

// Entry is a file within a tree.
type Entry struct {
	// Path is relative to the root of the tree, with slashes.
	Path string
	FileInfo
}

// WalkOptions adjusts [Trees.Walk].
type WalkOptions struct {
	Filter
	// Pattern, unless empty, is a glob that an entry's Path must match to be
	// reported. "**" matches any number of directories, "{a,b}" either word, and a
	// final slash only directories. Wildcards match a leading dot.
	Pattern string
	// Limit, unless zero, is the most entries to report.
	Limit int
	// Paths, unless empty, confines the walk to these entries, which are relative to the root,
	// and the directories above them. One that ends with a slash brings all that it holds.
	// Names match whatever their letter case and Unicode form, as on some file systems.
	Paths []string
}

// GrepOptions adjusts [Trees.Grep].
type GrepOptions struct {
	Filter
	// Pattern is a regular expression in RE2's syntax, or with Literal plain
	// bytes. It is matched against each line without its LF or CRLF.
	Pattern    string
	Literal    bool
	IgnoreCase bool
	// Glob, unless empty, selects the files to search, as [WalkOptions.Pattern]
	// does, except that one without a slash matches names at any depth.
	Glob string
	// Context is how many lines to report on each side of a match, at most 100.
	Context int
	// Limit, unless zero, is the most matches to report.
	Limit int
	// FirstOnly reports only the first match of each file, and reads no further in it.
	FirstOnly bool `cbor:",omitempty"`
	// Count also reports only the first match of each file, but reads on and sets [Match.Count].
	Count bool `cbor:",omitempty"`
}

// Match is a line that holds the pattern.
type Match struct {
	// Path is relative to the root, and "." if the root is the file itself.
	Path string
	// Line and Column, which counts bytes, place the line's first match. Both
	// start at 1.
	Line, Column int64
	// Text is the line without its ending. Of a line over 1,000 bytes it is the
	// part around the match, and Clipped is set.
	Text    string
	Clipped bool
	// Before and After hold the first 1,000 bytes of the neighbouring lines,
	// whether or not those match too.
	Before, After []string
	// Count is how many lines of the file match, if [GrepOptions.Count] asks for that.
	Count int64 `cbor:",omitempty"`
}

// Summary says how complete a walk or a search was.
type Summary struct {
	// Truncated says that a limit left results out.
	Truncated bool
	// Unreadable holds the first 1,000 files and directories that could not be read.
	Unreadable []Unreadable
}

// Unreadable is a part of a tree that a walk or a search had to skip.
type Unreadable struct {
	// Path is relative to the root of the tree.
	Path    string
	Kind    ErrorKind
	Message string
}

// Trees is the part of an [ExecutionEnv] that searches trees. The work is done on
// the machine, and results are delivered as they are found. If visit returns an
// error, the call stops and fails with [ErrCallback].
type Trees interface {
	// Walk reports what the directory root holds, at any depth: a directory just
	// before its content, and the entries of each sorted by name. It follows root
	// if that is a link, and no other link. Entries that vanish are skipped. A
	// root that cannot be read is an error; anything below it goes in the Summary.
	Walk(ctx context.Context, root string, opts WalkOptions, visit func(Entry) error) (Summary, error)

	// Grep reports the matching lines of the regular files that Walk would find,
	// in that order, or of root if that is a file. It skips binary files: those
	// with a NUL in their first 8,000 bytes. Its memory does not grow with the
	// size of a file or a line.
	Grep(ctx context.Context, root string, opts GrepOptions, visit func(Match) error) (Summary, error)

	sealed.Interface
}
