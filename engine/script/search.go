package script

import (
	"context"
	"strings"

	"go.starlark.net/starlark"

	"github.com/awf/awf/envs"
)

// defaultSearchLimit keeps a careless pattern from filling the memory.
const defaultSearchLimit = 100_000

// searchArgs holds the arguments that glob and grep share.
type searchArgs struct {
	exclude   wordsArg
	gitignore bool
	include   wordsArg
	hidden    bool
	limit     int
}

// unpack reads a call's own arguments, and after them the shared ones.
func (a *searchArgs) unpack(c call, own ...any) error {
	a.hidden = true
	a.limit = defaultSearchLimit
	return c.unpack(append(own,
		"exclude??", &a.exclude,
		"gitignore?", &a.gitignore,
		"hidden?", &a.hidden,
		"limit??", &a.limit,
		"include??", &a.include,
	)...)
}

func (a *searchArgs) filter() envs.Filter {
	return envs.Filter{Exclude: a.exclude, Gitignore: a.gitignore, Include: a.include, SkipHidden: !a.hidden}
}

func (e *envValue) glob(c call) (starlark.Value, error) {
	var pattern string
	var args searchArgs
	if err := args.unpack(c, "pattern", &pattern); err != nil {
		return nil, err
	}

	opts := envs.GlobOptions{Filter: args.filter(), Limit: args.limit}
	var paths []string
	var summary envs.Summary
	err := e.do(func(ctx context.Context, env envs.ExecutionEnv) (err error) {
		paths, summary, err = envs.Glob(ctx, env, pattern, opts)
		return err
	})
	return searchResult("paths", stringList(paths), summary), err
}

func (e *envValue) grep(c call) (starlark.Value, error) {
	root := "."
	var opts envs.GrepOptions
	var args searchArgs
	err := args.unpack(c,
		"pattern", &opts.Pattern,
		"path?", &root,
		"literal?", &opts.Literal,
		"ignore_case?", &opts.IgnoreCase,
		"glob??", &opts.Glob,
		"context?", &opts.Context,
	)
	if err != nil {
		return nil, err
	}
	opts.Filter = args.filter()
	opts.Limit = args.limit

	var matches []starlark.Value
	var summary envs.Summary
	err = e.do(func(ctx context.Context, env envs.ExecutionEnv) (err error) {
		summary, err = env.Grep(ctx, root, opts, func(match envs.Match) error {
			match.Path = fromRoot(root, match.Path)
			matches = append(matches, matchRecord(match))
			return nil
		})
		return err
	})
	for i, skipped := range summary.Unreadable {
		summary.Unreadable[i].Path = fromRoot(root, skipped.Path)
	}
	return searchResult("matches", starlark.NewList(matches), summary), err
}

// fromRoot turns a path that is relative to the root of a search into one that other calls accept.
// It does not clean root, because that would change the meaning of a ".." after a symbolic link.
func fromRoot(root, path string) string {
	switch {
	case path == ".":
		return root
	case root == "." && !strings.HasPrefix(path+"/", "~/"):
		return path
	}
	return strings.TrimSuffix(root, "/") + "/" + path
}

func matchRecord(match envs.Match) starlark.Value {
	return record("match", starlark.StringDict{
		"path":    starlark.String(match.Path),
		"line":    starlark.MakeInt64(match.Line),
		"column":  starlark.MakeInt64(match.Column),
		"text":    starlark.String(match.Text),
		"clipped": starlark.Bool(match.Clipped),
		"before":  stringList(match.Before),
		"after":   stringList(match.After),
	})
}

// searchResult returns the result of glob or grep, with what was found in the named field.
func searchResult(field string, found *starlark.List, summary envs.Summary) starlark.Value {
	unreadable := make([]string, len(summary.Unreadable))
	for i, skipped := range summary.Unreadable {
		unreadable[i] = skipped.Path
	}
	return record("search", starlark.StringDict{
		field:        found,
		"truncated":  starlark.Bool(summary.Truncated),
		"unreadable": stringList(unreadable),
	})
}
