package envs

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/awf/awf/envs/internal/hostpath"
	"github.com/awf/awf/envs/internal/memlimit"
)

// GlobOptions adjusts [Glob].
type GlobOptions struct {
	// Filter applies below the last directory that the pattern names without a
	// wildcard.
	Filter
	// Limit, unless zero, is the most paths to return.
	Limit int
}

// Glob returns the paths that match pattern, in the order of [Trees.Walk]. The
// syntax is that of [WalkOptions.Pattern], but the pattern may be absolute or start
// with "~/" or "../". The paths, also those in the Summary, start as it does. Links
// are followed only before its first wildcard, and a directory there that does not
// exist is no error.
func Glob(ctx context.Context, env Trees, pattern string, opts GlobOptions) ([]string, Summary, error) {
	if pattern == "" {
		return nil, Summary{}, &Error{Kind: ErrInvalid, Op: "glob", Err: errEmptyGlob}
	}
	if styleOf(env) == hostpath.Windows {
		pattern = windowsGlob(pattern)
	}
	dir, rest := splitGlob(pattern)
	root := cmp.Or(dir, ".")
	walk := WalkOptions{Filter: opts.Filter, Pattern: rest, Limit: opts.Limit}
	if rest == "" {
		walk.Pattern = "." // Nothing matches it, so the walk only proves that dir is there.
	}

	var paths []string
	var budget memlimit.Budget
	summary, err := env.Walk(ctx, root, walk, func(entry Entry) error {
		if dir == "" && strings.HasPrefix(entry.Path+"/", "~/") {
			entry.Path = "./" + entry.Path // A leading "~" would mean the home directory.
		}
		paths = append(paths, dir+entry.Path)
		return budget.Spend(dir, entry.Path)
	})
	switch kind := KindOf(err); {
	case kind == ErrNotFound || kind == ErrNotDirectory:
		return nil, Summary{}, nil
	case errors.Is(err, memlimit.ErrFull):
		return nil, Summary{}, tooLarge("glob", pattern, memlimit.ErrFull)
	case err != nil:
		return nil, Summary{}, err
	case rest == "":
		paths = []string{dir}
	}
	for i := range summary.Unreadable {
		summary.Unreadable[i].Path = dir + summary.Unreadable[i].Path
	}
	return paths, summary, nil
}

var errEmptyGlob = errors.New("the pattern is empty")

// windowsGlob makes slashes of the backslashes in a pattern, except those that escape a bracket or a brace.
func windowsGlob(pattern string) string {
	slashed := []byte(pattern)
	for i, b := range slashed {
		isEscape := i+1 < len(pattern) && strings.IndexByte("[]{}", pattern[i+1]) >= 0
		if b == '\\' && !isEscape {
			slashed[i] = '/'
		}
	}
	if len(slashed) >= 3 && hostpath.OfAbs(string(slashed[:3])) == hostpath.Windows {
		return hostpath.Windows.Normalize(string(slashed[:3])) + string(slashed[3:])
	}
	return string(slashed)
}

// splitGlob parts a pattern into a directory without wildcards, unescaped and
// with its last slash, and the rest.
func splitGlob(pattern string) (dir, rest string) {
	name := pattern[strings.LastIndexByte(pattern, '/')+1:]
	if pattern == "~" || name == "." || name == ".." {
		pattern += "/" // No walk reports these names.
	}
	var literal []byte
	rest = pattern
	for i := 0; i < len(pattern) && !strings.ContainsRune("*?[{", rune(pattern[i])); i++ {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		literal = append(literal, pattern[i])
		if pattern[i] == '/' {
			dir = string(literal)
			rest = pattern[i+1:]
		}
	}
	return dir, rest
}
