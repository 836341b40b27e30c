package envs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
)

// TempOptions adjusts [TempDir] and [TempFile].
type TempOptions struct {
	// Dir is where to create it, by default the machine's temporary directory.
	Dir string
	// Prefix and Suffix surround the random part of its name.
	Prefix, Suffix string
}

// TempDir creates a directory that only the user can enter, and returns its path.
// The caller removes it.
func TempDir(ctx context.Context, env ExecutionEnv, opts TempOptions) (string, error) {
	return createTemp(env, opts, func(path string) error {
		return env.Mkdir(ctx, path, MkdirOptions{Mode: 0o700})
	})
}

// TempFile creates an empty file that only the user can read, and returns its
// path. The caller removes it.
func TempFile(ctx context.Context, env ExecutionEnv, opts TempOptions) (string, error) {
	return createTemp(env, opts, func(path string) error {
		return env.Write(ctx, path, strings.NewReader(""), WriteOptions{How: WriteNew, Mode: 0o600})
	})
}

func createTemp(env ExecutionEnv, opts TempOptions, create func(path string) error) (string, error) {
	if strings.Contains(styleOf(env).Normalize(opts.Prefix+opts.Suffix), "/") {
		err := errors.New("the prefix and suffix of a temporary name cannot hold a slash")
		return "", &Error{Kind: ErrInvalid, Err: err}
	}

	// With 60 random bits there is no need to try again.
	name := opts.Prefix + strings.ToLower(rand.Text()[:12]) + opts.Suffix
	dir := Abs(env, cmp.Or(opts.Dir, env.Info().TempDir))
	path := Join(env, dir, name)
	if err := create(path); err != nil {
		return "", err
	}
	return path, nil
}
