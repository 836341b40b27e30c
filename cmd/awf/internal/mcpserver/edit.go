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

// maxEdited is the size of the largest file that edit takes.
const maxEdited = 32 << 20

// lockWrites makes the writes and edits of one machine take turns.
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

	current, err := env.Hash(ctx, path, envs.HashOptions{})
	if err != nil {
		return nil, err
	}
	if !slices.Equal(current, []envs.Digest{sha256.Sum256(before)}) {
		return nil, errors.New("nothing was changed: something else wrote to the file meanwhile; read it again")
	}

	if err := envs.WriteFile(ctx, env, path, []byte(after)); err != nil {
		return nil, err
	}
	return say("Edited %s; matches replaced: %d.", in.Path, count), nil
}

// replace replaces old in content, treating CRLF and LF alike. New lines get the line end
// of the line that they go into, and every byte outside a match stays as it is.
func replace(content, old, replacement string, all bool) (result string, count int, err error) {
	flat := withLF(content)
	old, replacement = withLF(old), withLF(replacement)
	if err := checkMatches(flat, old, all); err != nil {
		return "", 0, err
	}

	var out strings.Builder
	// If the only match is in a last line that has no end, any CRLF in the file decides.
	crlf := len(flat) < len(content)
	withCRLF := strings.ReplaceAll(replacement, "\n", "\r\n")
	for i := strings.Index(flat, old); i >= 0; i = strings.Index(flat, old) {
		kept := unflatten(content, i)
		out.WriteString(content[:kept])
		content = content[kept:]
		flat = flat[i+len(old):]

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

// checkMatches returns an error for the model unless old is in content exactly once, or
// with all at least once.
func checkMatches(content, old string, all bool) error {
	first := strings.Index(content, old)
	switch {
	case old == "":
		return errors.New("old is empty; to create a file, use write")
	case first < 0 && strings.Contains(text.EscapeLines(content), old):
		return errors.New("the escapes in old stand for raw bytes of the file; match the text beside them, or use bash")
	case first < 0:
		return errors.New("old is not in the file; read it again, and copy the text exactly, with its indentation")
	case !all && strings.Contains(content[first+1:], old):
		line := strings.Count(content[:first], "\n") + 1
		return fmt.Errorf("old matches more than once, first on line %d; add the lines around it, or set all", line)
	}
	return nil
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
