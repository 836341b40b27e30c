// Package lsview lists a directory for awf ls, as text or as JSON.
package lsview

import (
	"context"
	"strings"

	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// List returns what a directory holds, or else the file or link at path.
func List(ctx context.Context, env envs.ExecutionEnv, path string) ([]envs.FileInfo, error) {
	entries, err := envs.List(ctx, env, path)
	switch envs.KindOf(err) {
	case envs.ErrNotDirectory, envs.ErrNotFound, envs.ErrInvalid:
		// The last two are also the errors for a link that dangles or loops.
		info, statErr := env.Stat(ctx, path, envs.StatOptions{})
		if statErr == nil && info.Kind() != envs.KindDir {
			return []envs.FileInfo{info}, nil
		}
	}
	return entries, err
}

// SuggestColon adds a hint to err if word was not found as a path and could be a host.
func SuggestColon(word string, err error) error {
	if envs.KindOf(err) != envs.ErrNotFound || strings.ContainsAny(word, ":/") || connection.CheckTarget(word) != nil {
		return err
	}
	return hint.With(err, "if %s is a host, add a colon: awf ls %s", word, text.Quote(word+":"))
}
