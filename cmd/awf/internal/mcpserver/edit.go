package mcpserver

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
)

const (
	// maxEdited is the size of the largest file that edit takes.
	maxEdited = 32 << 20
	// editPatience is how long edit goes on trying while others keep changing the file.
	editPatience = 20 * time.Second
	// maxEditPause bounds the pause between two tries.
	maxEditPause = 500 * time.Millisecond
)

// lockFile makes this server's writes and edits of one path take turns, which spares them
// the retries. It is the condition of an edit's write that keeps the file safe.
func (s *server) lockFile(ctx context.Context, env envs.ExecutionEnv, path string) (unlock func(), err error) {
	key := [2]string{env.Info().ID, path}
	stored, _ := s.writing.LoadOrStore(key, semaphore.NewWeighted(1))
	lock := stored.(*semaphore.Weighted)
	if err := lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { lock.Release(1) }, nil
}

type writeInput struct {
	place
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (s *server) write(ctx context.Context, env envs.ExecutionEnv, in writeInput) (mcp.Content, error) {
	path := locate(ctx, env, in.Path)
	unlock, err := s.lockFile(ctx, env, path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	err = envs.WriteFile(ctx, env, path, []byte(in.Content))
	return say("Wrote %d bytes to %s.", len(in.Content), in.Path), err
}

type editInput struct {
	place
	Path  string        `json:"path"`
	Old   string        `json:"old,omitempty" jsonschema:"the exact text to replace, without line numbers"`
	New   string        `json:"new,omitempty"`
	All   bool          `json:"all,omitempty" jsonschema:"replace every match"`
	Edits []replacement `json:"edits,omitempty" jsonschema:"in place of old and new: made in order, all or none"`

	// lacksNew tells a forgotten new from an empty one, which deletes the match.
	lacksNew bool
}

// replacement is one of the edits of a call.
type replacement struct {
	Old string `json:"old"`
	New string `json:"new"`
	All bool   `json:"all,omitempty"`
}

// UnmarshalJSON decodes as usual, and sets lacksNew. A pointer in its place would make the schema allow null.
func (in *editInput) UnmarshalJSON(data []byte) error {
	type fields editInput
	decoded := struct {
		*fields
		New *string `json:"new"`
	}{fields: (*fields)(in)}
	if err := json.Unmarshal(data, &decoded); err != nil {
		return err
	}
	in.lacksNew = decoded.New == nil
	if !in.lacksNew {
		in.New = *decoded.New
	}
	return nil
}

// replacements returns the edits, in whichever of the two ways they were given.
func (in *editInput) replacements() ([]replacement, error) {
	single := replacement{Old: in.Old, New: in.New, All: in.All}
	list := in.Edits
	switch {
	case len(list) > 0 && single != replacement{}:
		return nil, errors.New("with edits, put old, new and all inside the list")
	case len(list) == 0 && in.lacksNew:
		return nil, errors.New("give old and new, or edits; to delete text, make new empty")
	case len(list) == 0:
		list = []replacement{single}
	}
	for i, r := range list {
		if r.Old == "" {
			return nil, inEdit(i, len(list), errEmptyOld)
		}
	}
	return list, nil
}

// inEdit says which of several edits has failed.
func inEdit(index, total int, err error) error {
	if total == 1 {
		return err
	}
	return fmt.Errorf("edit %d of %d: %w", index+1, total, err)
}

func (s *server) edit(ctx context.Context, env envs.ExecutionEnv, in editInput) (mcp.Content, error) {
	list, err := in.replacements()
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	giveUp := time.Now().Add(editPatience)
	path := locate(ctx, env, in.Path)
	unlock, err := s.lockFile(ctx, env, path)
	if err != nil {
		return nil, err
	}
	defer unlock()

	for {
		began := time.Now()
		done, err := tryEdit(ctx, env, path, list)
		switch {
		case err == nil:
			excerpt := done.changed.show(done.content)
			return say("Edited %s; matches replaced: %d.\n%s", in.Path, done.matches, excerpt), nil
		case !isConflict(err):
			return nil, err
		case time.Now().After(giveUp):
			return nil, hint.With(fmt.Errorf("nothing was changed: %w", err),
				"Stop what is using the file, then try again.")
		}
		// Without a random pause, the same writer could lose every time.
		select {
		case <-time.After(rand.N(min(time.Since(began), maxEditPause) + 1)):
		case <-ctx.Done():
		}
	}
}

// isConflict reports whether a write was refused and has left all as it was. The rare refusal that
// leaves a version of the file under another name is not one: the agent must hear of it.
func isConflict(err error) bool {
	return errors.Is(err, envs.ErrChanged) && !errors.Is(err, envs.ErrExists)
}

// edited is a file after its edits.
type edited struct {
	content string
	matches int
	changed changes
}

// tryEdit reads the file, and writes it back edited on the condition that it is still what was read.
func tryEdit(ctx context.Context, env envs.Files, path string, list []replacement) (edited, error) {
	before, err := readBytes(ctx, env, path, envs.ReadOptions{Limit: maxEdited})
	if err != nil {
		return edited{}, err
	}
	file := edited{content: string(before)}
	for i, r := range list {
		if err := ctx.Err(); err != nil {
			return edited{}, err
		}
		content, matches, err := replace(file.content, r.Old, r.New, r.All, &file.changed)
		if err != nil {
			return edited{}, fmt.Errorf("nothing was changed: %w", inEdit(i, len(list), err))
		}
		file.content = content
		file.matches += matches
	}

	unchanged := &envs.Condition{Digest: new(envs.Digest(sha256.Sum256(before)))}
	return file, env.Write(ctx, path, strings.NewReader(file.content), envs.WriteOptions{If: unchanged})
}
