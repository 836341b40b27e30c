package mcpserver

import (
	"cmp"
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
)

type copyInput struct {
	place
	From    string `json:"from"`
	To      string `json:"to" jsonschema:"the path of the copy itself, not the directory to put it in"`
	FromEnv string `json:"from_env,omitempty" jsonschema:"the machine of from; env by default"`
	ToEnv   string `json:"to_env,omitempty" jsonschema:"the machine of to; env by default"`
}

func (s *server) copy(ctx context.Context, in copyInput) (mcp.Content, error) {
	if in.From == "" || in.To == "" {
		return nil, errors.New("from and to must each be a path")
	}
	from, err := s.connect(ctx, cmp.Or(in.FromEnv, in.Env))
	if err != nil {
		return nil, err
	}
	to, err := s.connect(ctx, cmp.Or(in.ToEnv, in.Env))
	if err != nil {
		return nil, err
	}

	src := envs.Location{Env: from, Path: locate(ctx, from, in.From)}
	dst := envs.Location{Env: to, Path: locate(ctx, to, in.To)}
	done, err := envs.Copy(ctx, src, dst, envs.CopyOptions{})
	return say("Entries copied: %d, with %d bytes. Special files skipped: %d.",
		done.Copied, done.Bytes, done.Skipped), err
}
