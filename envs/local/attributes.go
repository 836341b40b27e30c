package local

import (
	"context"
	"io/fs"
	"os"
	"time"
)

func (e *env) Truncate(ctx context.Context, path string, size int64) error {
	return e.onPath(ctx, "truncate", path, func(_ context.Context, path string) error {
		return os.Truncate(path, size)
	})
}

func (e *env) Chmod(ctx context.Context, path string, mode fs.FileMode) error {
	return e.onPath(ctx, "chmod", path, func(_ context.Context, path string) error {
		return os.Chmod(path, mode)
	})
}

func (e *env) Chtimes(ctx context.Context, path string, accessed, modified time.Time) error {
	return e.onPath(ctx, "chtimes", path, func(_ context.Context, path string) error {
		return os.Chtimes(path, accessed, modified)
	})
}

func (e *env) Flush(ctx context.Context, path string) error {
	return e.onPath(ctx, "flush", path, func(_ context.Context, path string) error {
		return flush(path)
	})
}
