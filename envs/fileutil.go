package envs

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/awf/awf/envs/internal/memlimit"
)

// readFileLimit is the size of the largest file that ReadFile holds in memory.
const readFileLimit = 256 << 20

// ReadFile returns a file's content. A file over 256 MiB is [ErrTooLarge]; use
// [Files.Read] for another limit or none.
func ReadFile(ctx context.Context, env Files, path string) ([]byte, error) {
	var content bytes.Buffer
	if _, err := env.Read(ctx, path, &content, ReadOptions{Limit: readFileLimit}); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// ReadText is [ReadFile] for a string. The bytes are not changed.
func ReadText(ctx context.Context, env Files, path string) (string, error) {
	content, err := ReadFile(ctx, env, path)
	return string(content), err
}

// WriteFile replaces a file's content with data, as [Files.Write] does.
func WriteFile(ctx context.Context, env Files, path string, data []byte) error {
	return env.Write(ctx, path, bytes.NewReader(data), WriteOptions{})
}

// AppendFile adds data to the end of a file, creating it if need be.
func AppendFile(ctx context.Context, env Files, path string, data []byte) error {
	return env.Write(ctx, path, bytes.NewReader(data), WriteOptions{How: WriteAppend})
}

// Exists reports whether anything is at path. A dangling link exists.
func Exists(ctx context.Context, env Files, path string) (bool, error) {
	_, err := env.Stat(ctx, path, StatOptions{})
	if kind := KindOf(err); kind == ErrNotFound || kind == ErrNotDirectory {
		return false, nil
	}
	return err == nil, err
}

// List returns a directory's entries, sorted by name.
func List(ctx context.Context, env Files, path string) ([]FileInfo, error) {
	var entries []FileInfo
	var budget memlimit.Budget
	for entry, err := range env.ReadDir(ctx, path) {
		if err != nil {
			return nil, err
		}
		if err := budget.Spend(entry.Name, entry.Target); err != nil {
			return nil, tooLarge("list", path, err)
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b FileInfo) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// ReadLink returns what a symbolic link holds.
func ReadLink(ctx context.Context, env Files, path string) (string, error) {
	info, err := env.Stat(ctx, path, StatOptions{})
	if err == nil && info.Kind() != KindSymlink {
		err = &Error{Kind: ErrInvalid, Op: "readlink", Path: path, Err: errors.New("not a symbolic link")}
	}
	return info.Target, err
}
