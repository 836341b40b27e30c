package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

const defaultMatches = 200

// errPageFull stops a search whose further results would not be shown.
var errPageFull = errors.New("the page is full")

type listInput struct {
	place
	Path string `json:"path,omitempty"`
}

func list(ctx context.Context, env envs.ExecutionEnv, in listInput) (mcp.Content, error) {
	p := newPage(ctx)
	opts := envs.WalkOptions{Pattern: "*", Limit: pageLines}
	summary, err := env.Walk(ctx, locate(ctx, env, in.Path), opts, func(e envs.Entry) error {
		name := e.Name
		if e.Mode.IsDir() {
			name += "/"
		} else if e.Target != "" {
			name += " -> " + e.Target
		}
		p.add(fmt.Sprintf("%v %9d %s", e.Mode, e.Size, text.Escape(name)))
		return nil
	})
	p.summarize(summary)
	return p.end("The directory is empty.", "There is more. Use glob with a pattern such as a*."), err
}

// tree is the part of a search's input that says where to look.
type tree struct {
	place
	Path     string `json:"path,omitempty" jsonschema:"where to search"`
	NoIgnore bool   `json:"no_ignore,omitempty" jsonschema:"also search what .gitignore leaves out"`
}

func (t tree) filter() envs.Filter { return envs.Filter{Gitignore: !t.NoIgnore} }

func (t tree) nothingFound() string {
	if t.NoIgnore {
		return "No matches."
	}
	return "No matches. To search what git ignores too, set no_ignore."
}

type globInput struct {
	tree
	Pattern string `json:"pattern"`
}

func glob(ctx context.Context, env envs.ExecutionEnv, in globInput) (mcp.Content, error) {
	root := locate(ctx, env, in.Path)
	scope := env.Scope(root)
	defer scope.Close()
	paths, summary, err := envs.Glob(ctx, scope, in.Pattern, envs.GlobOptions{Filter: in.filter(), Limit: pageLines})
	p := newPage(ctx)
	for _, found := range paths {
		if !isRooted(env, found) {
			found = envs.Join(env, root, found)
		}
		p.add(text.Escape(found))
	}
	p.summarize(summary)
	return p.end(in.nothingFound(), "There are more. Narrow the pattern or the path."), err
}

type grepInput struct {
	tree
	Pattern    string `json:"pattern"`
	Glob       string `json:"glob,omitempty" jsonschema:"only these files, such as *.go"`
	Literal    bool   `json:"literal,omitempty" jsonschema:"the pattern is plain text"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	Context    int    `json:"context,omitempty" jsonschema:"lines to show on each side"`
	Limit      int    `json:"limit,omitempty" jsonschema:"the most matches, or files; 200 by default"`
	Output     string `json:"output,omitempty" jsonschema:"lines (the default), files, or count for matching lines per file"`
}

func grep(ctx context.Context, env envs.ExecutionEnv, in grepInput) (mcp.Content, error) {
	if !slices.Contains([]string{"", "lines", "files", "count"}, in.Output) {
		return nil, errors.New("output must be lines, files or count")
	}
	root := locate(ctx, env, in.Path)
	opts := envs.GrepOptions{
		Filter:     in.filter(),
		Pattern:    in.Pattern,
		Literal:    in.Literal,
		IgnoreCase: in.IgnoreCase,
		Glob:       in.Glob,
		Context:    in.Context,
		Limit:      min(cmp.Or(in.Limit, defaultMatches), pageLines),
		FirstOnly:  in.Output == "files",
		Count:      in.Output == "count",
	}

	p := matchPage{page: newPage(ctx)}
	summary, err := env.Grep(ctx, root, opts, func(m envs.Match) error {
		m.Path = text.Escape(envs.Join(env, root, m.Path))
		switch {
		case opts.FirstOnly:
			p.add(m.Path)
		case opts.Count:
			p.add(fmt.Sprintf("%s:%d", m.Path, m.Count))
		default:
			p.addMatch(m)
		}
		if p.full {
			return errPageFull
		}
		return nil
	})
	if err != nil && !p.full {
		return nil, err
	}
	p.addMatch(envs.Match{})
	p.summarize(summary)
	return p.end(in.nothingFound(), "There are more. Narrow the pattern, path or glob."), nil
}

// matchPage shows each line once, however the contexts of matches overlap.
type matchPage struct {
	page
	// last is the previous match. The lines after it are not shown yet, because the next
	// match may be one of them.
	last envs.Match
}

// addMatch must be given the matches in order, and then the zero Match, which shows the
// lines after the last one.
func (p *matchPage) addMatch(m envs.Match) {
	sameFile := m.Path == p.last.Path
	shown := p.last.Line // the number of the last line on the page
	for _, line := range p.last.After {
		if !sameFile || shown+1 < m.Line {
			shown++
			p.add(fmt.Sprintf("%s-%d-%s", p.last.Path, shown, line))
		}
	}
	for i, line := range m.Before {
		n := m.Line - int64(len(m.Before)-i)
		if !sameFile || n > shown {
			p.add(fmt.Sprintf("%s-%d-%s", m.Path, n, line))
		}
	}

	if m.Clipped {
		m.Text += fmt.Sprintf(" [part of a long line, around column %d]", m.Column)
	}
	p.last = m
	if m.Line > 0 {
		p.add(fmt.Sprintf("%s:%d:%s", m.Path, m.Line, m.Text))
	}
}

// summarize says what a search has left out.
func (p *page) summarize(summary envs.Summary) {
	p.full = p.full || summary.Truncated
	if skipped := summary.Unreadable; len(skipped) > 0 {
		example := clip(text.Escape(skipped[0].Path), notificationBytes, 1)
		p.note("Unreadable paths: %d, such as %s.", len(skipped), example)
	}
}
