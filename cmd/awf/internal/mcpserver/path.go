package mcpserver

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// locate returns the path that the model means. JSON cannot carry a name that is not
// UTF-8, so results spell it with escapes, which are undone if only that finds a file.
func locate(ctx context.Context, env envs.Files, path string) string {
	raw, err := strconv.Unquote(`"` + strings.ReplaceAll(path, `"`, `\"`) + `"`)
	if err != nil || raw == path {
		return cmp.Or(path, ".")
	}
	for _, candidate := range []string{path, raw} {
		if found, _ := envs.Exists(ctx, env, candidate); found {
			return candidate
		}
	}
	return path
}

// isRooted reports whether a path names the same file from any working directory.
func isRooted(env envs.ExecutionEnv, path string) bool {
	hasDrive := env.Info().OS == "windows" && text.HasDrive(path)
	return hasDrive || strings.HasPrefix(path, "/") || strings.HasPrefix(path+"/", "~/")
}
