package mcpserver

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/cmd/awf/internal/syncs"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// maxWarnings is how many syncs that are behind a result names.
const maxWarnings = 3

// offerCommand is like [offer], for a tool that runs a command. It first flushes the syncs that
// lead to the machine, and the result starts with a warning if they have left changes behind.
func offerCommand[In interface{ target() string }](
	s *server, name, description string,
	run func(context.Context, envs.ExecutionEnv, In) (mcp.Content, error),
) {
	register(s, name, destroys, description, func(ctx context.Context, in In) (mcp.Content, error) {
		flush := s.beginFlush(ctx, cmp.Or(in.target(), s.Targets[0]))
		env, err := s.connect(ctx, in.target())
		if err != nil {
			return nil, err
		}
		warnings := flush.Wait(ctx, env.Info())

		content, err := run(ctx, env, in)
		result, isText := content.(*mcp.TextContent)
		if isText {
			result.Text = warningLines(warnings) + result.Text
		}
		return content, err
	})
}

func warningLines(warnings []error) string {
	var lines strings.Builder
	for _, warning := range warnings[:min(len(warnings), maxWarnings)] {
		lines.WriteString("[Warning: " + clip(text.Escape(warning.Error()), noteBytes/(maxWarnings+1), 1) + "]\n")
	}
	return lines.String()
}

func (s *server) beginFlush(ctx context.Context, target string) *syncs.Flush {
	if s.BeginFlush == nil || !slices.Contains(s.Targets, target) {
		return new(syncs.Flush)
	}
	return s.BeginFlush(ctx, target)
}
