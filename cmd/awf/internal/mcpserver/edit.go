package mcpserver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

const maxEdited = 32 << 20

func (s *server) lockWrites(env envs.ExecutionEnv) (unlock func()) {
	stored, _ := s.writing.LoadOrStore(env.Info().ID, new(sync.Mutex))
	lock := stored.(*sync.Mutex)
	lock.Lock()
	return lock.Unlock
}

type writeInput struct {
	place
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (s *server) write(ctx context.Context, env envs.ExecutionEnv, in writeInput) (mcp.Content, error) {
	defer s.lockWrites(env)()
	err := envs.WriteFile(ctx, env, locate(ctx, env, in.Path), []byte(in.Content))
	return say("Wrote %d bytes to %s.", len(in.Content), in.Path), err
}

type editInput struct {
	place
	Path string `json:"path"`
	Old  string `json:"old" jsonschema:"the exact text to replace, without line numbers"`
	New  string `json:"new"`
	All  bool   `json:"all,omitempty" jsonschema:"replace every match"`
}

func (s *server) edit(ctx context.Context, env envs.ExecutionEnv, in editInput) (mcp.Content, error) {
	defer s.lockWrites(env)()
	path := locate(ctx, env, in.Path)
	before, err := readBytes(ctx, env, path, envs.ReadOptions{Limit: maxEdited})
	if err != nil {
		return nil, err
	}
	after, count, err := replace(string(before), in.Old, in.New, in.All)
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	now, err := env.Hash(ctx, path, envs.HashOptions{})
	if err != nil {
		return nil, err
	} else if !slices.Equal(now, []envs.Digest{sha256.Sum256(before)}) {
		return nil, errors.New("nothing was changed: something else wrote to the file meanwhile; read it again")
	}
	return say("Edited %s; matches replaced: %d.", in.Path, count), envs.WriteFile(ctx, env, path, []byte(after))
}

// replace matches without regard to CRLF or LF. New lines end as the line that they
// go into, and every byte outside a match stays.
func replace(content, old, replacement string, all bool) (result string, count int, err error) {
	flat, old, replacement := withLF(content), withLF(old), withLF(replacement)
	switch first := strings.Index(flat, old); {
	case old == "":
		return "", 0, errors.New("old is empty; to create a file, use write")
	case first < 0 && strings.Contains(text.EscapeLines(flat), old):
		return "", 0, errors.New("the escapes in old stand for raw bytes of the file; match the text beside them, or use bash")
	case first < 0:
		return "", 0, errors.New("old is not in the file; read it again, and copy the text exactly, with its indentation")
	case !all && strings.Contains(flat[first+1:], old):
		return "", 0, fmt.Errorf("old matches more than once, first on line %d; add the lines around it, or set all", strings.Count(flat[:first], "\n")+1)
	}

	var out strings.Builder
	crlf := len(flat) < len(content) // for a last line without an end
	withCRLF := strings.ReplaceAll(replacement, "\n", "\r\n")
	for i := strings.Index(flat, old); i >= 0; i = strings.Index(flat, old) {
		kept := unflatten(content, i)
		out.WriteString(content[:kept])
		content, flat = content[kept:], flat[i+len(old):]
		if withCRLF != replacement {
			if line, _, ended := strings.Cut(content, "\n"); ended {
				crlf = strings.HasSuffix(line, "\r")
			}
		}
		if crlf {
			out.WriteString(withCRLF)
		} else {
			out.WriteString(replacement)
		}
		content = content[unflatten(content, len(old)):]
		count++
	}
	return out.String() + content, count, nil
}

func withLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// unflatten returns how many bytes of s make the first n of withLF(s).
func unflatten(s string, n int) (length int) {
	for range n {
		if strings.HasPrefix(s[length:], "\r\n") {
			length++
		}
		length++
	}
	return length
}
