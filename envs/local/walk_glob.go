package local

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

// pathGlob selects paths within a tree, and knows where none can be.
type pathGlob struct {
	pattern string
	dirOnly bool
	// levels holds the leading parts of the pattern that each match one name.
	levels []string
	// open says that more follows them, which may match at any depth.
	open bool
}

func parsePathGlob(pattern string) (g pathGlob, err error) {
	switch {
	case pattern == "":
		return pathGlob{open: true}, nil
	case !doublestar.ValidatePattern(pattern):
		return g, fault.New(envs.ErrInvalid, `bad glob %q: close each [ and {, or put a \ before it`, pattern)
	case pattern[0] == '/' || strings.Contains("/"+pattern+"/", "/../"):
		return g, fault.New(envs.ErrInvalid,
			"bad glob %q: it must be relative to the root, and cannot have ..", pattern)
	}

	g.pattern, g.dirOnly = strings.CutSuffix(strings.TrimPrefix(pattern, "./"), "/")
	for level := range strings.SplitSeq(g.pattern, "/") {
		// A part is not valid alone if its slash was escaped or within brackets.
		if strings.Contains(level, "**") || !doublestar.ValidatePattern(level) {
			g.open = true
			break
		}
		g.levels = append(g.levels, level)
	}
	return g, nil
}

func (g *pathGlob) matches(path string, isDir bool) bool {
	if g.pattern == "" {
		return g.open
	}
	// To doublestar, "name/**" also matches a file called name.
	if !isDir && (g.dirOnly || g.open && strings.Count(path, "/") < len(g.levels)) {
		return false
	}
	return doublestar.MatchUnvalidated(g.pattern, path)
}

// reachesBelow reports whether anything in dir can match. It assumes that it
// has reported true for dir's parent.
func (g *pathGlob) reachesBelow(dir string) bool {
	depth := strings.Count(dir, "/")
	if depth >= len(g.levels) {
		return g.open
	}
	name := dir[strings.LastIndexByte(dir, '/')+1:]
	return (g.open || depth+1 < len(g.levels)) && doublestar.MatchUnvalidated(g.levels[depth], name)
}
