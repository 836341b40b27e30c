package envs

// Filter leaves parts of a tree out. A directory that is left out is not entered.
// The root of a tree is never left out. The zero value keeps everything.
type Filter struct {
	// Exclude holds patterns in the syntax of .gitignore, relative to the root:
	// "*.log" matches at any depth, "/build" only at the top, "tmp/" only directories.
	Exclude []string
	// Gitignore leaves out what git would ignore, and .git itself.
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
	// reported. "**" matches any number of directories.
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

// Trees is the part of [Files] that searches trees.
type Trees interface{}
