package mcpserver

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/awf/awf/internal/text"
)

// maxListBytes bounds the list of machines, since Claude Code drops what follows 2,048 characters.
const maxListBytes = 1400

// instructions returns what a client tells its model about the server. It connects to nothing, so that
// a host that is down cannot delay the client's start.
func instructions(opts Options) string {
	var b strings.Builder
	fmt.Fprintf(&b, "These tools work on other machines, by default %s. "+
		"Use them, not your own file and shell tools, for anything there. "+
		"Before you work on a machine, read AGENTS.md or CLAUDE.md in its working directory, if there is one. "+
		"Relative paths and commands start in that directory:", opts.Targets[0])
	start := b.Len()
	for i, target := range opts.Targets {
		line := fmt.Sprintf("\n- %s: %s", target, text.Escape(workingDir(target, opts.Dir)))
		if i > 0 && b.Len()-start+len(line) > maxListBytes {
			fmt.Fprintf(&b, "\n- and %d more, which the tool environments lists", len(opts.Targets)-i)
			break
		}
		b.WriteString(line)
	}
	return b.String()
}

// workingDir names a target's working directory as exactly as can be known without connecting.
func workingDir(target, dir string) string {
	if path.IsAbs(dir) || dir == "~" || strings.HasPrefix(dir, "~/") {
		return dir
	}
	if target == "local" {
		if abs, err := filepath.Abs(dir); err == nil {
			return abs
		}
	}
	if dir == "" {
		return "the directory that a login starts in, usually ~"
	}
	if text.HasDrive(dir) {
		return dir + ", which unless the host runs Windows is below the directory that a login starts in"
	}
	return dir + ", from the directory that a login starts in, usually ~"
}
