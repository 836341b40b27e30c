package envs

import "context"

// Filter leaves parts of a tree out. A directory that is left out is not entered.
// The root of a tree is never left out. The zero value keeps everything.
type Filter struct {
	// Exclude holds patterns in the syntax of .gitignore, relative to the root:
	// "*.log" matches at any depth, "/build" only at the top, "tmp/" only directories.
	// A pattern that starts with "!" takes back earlier ones in this list.
	Exclude []string
	// Gitignore leaves out what git would ignore, and .git itself. It needs
	// neither git nor a repository. The index is not read, so a file that is
	// tracked in spite of a rule is left out too.
	Gitignore bool
	// SkipHidden leaves out names that start with a dot.
	SkipHidden bool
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
}
