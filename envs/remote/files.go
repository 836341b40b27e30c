package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"strings"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/wire"
)

// callPath is call for a method on a path, which it makes absolute.
func callPath[Options, Reply any](
	ctx context.Context, e *env, m wire.Method[wire.OnPath[Options], Reply], path string, opts Options,
) (Reply, error) {
	return callPathStreaming(ctx, e, m, path, opts, noStreams)
}

// callPathStreaming is callStreaming for a method on a path, which it makes absolute.
func callPathStreaming[Options, Reply any](
	ctx context.Context, e *env, m wire.Method[wire.OnPath[Options], Reply], path string, opts Options,
	stream streamFunc,
) (Reply, error) {
	path = e.Resolve(path)
	return callStreaming(ctx, e, m, path, wire.OnPath[Options]{Path: path, Options: opts}, stream)
}

// errorOf drops the empty reply of a method that has no result.
func errorOf(_ wire.None, err error) error { return err }

func (e *env) Stat(ctx context.Context, path string, opts envs.StatOptions) (envs.FileInfo, error) {
	return callPath(ctx, e, wire.Stat, path, opts)
}

func (e *env) Mkdir(ctx context.Context, path string, opts envs.MkdirOptions) error {
	return errorOf(callPath(ctx, e, wire.Mkdir, path, opts))
}

func (e *env) Remove(ctx context.Context, path string, opts envs.RemoveOptions) error {
	return errorOf(callPath(ctx, e, wire.Remove, path, opts))
}

func (e *env) Rename(ctx context.Context, from, to string) error {
	return errorOf(callPath(ctx, e, wire.Rename, from, e.Resolve(to)))
}

func (e *env) Canonical(ctx context.Context, path string) (string, error) {
	return callPath(ctx, e, wire.Canonical, path, wire.None{})
}

func (e *env) ScanLines(ctx context.Context, path string, start, end int64) (envs.LineRange, error) {
	return callPath(ctx, e, wire.ScanLines, path, wire.Span{Start: start, End: end})
}

func (e *env) Hash(ctx context.Context, path string, opts envs.HashOptions) ([]envs.Digest, error) {
	digests, err := callPath(ctx, e, wire.Hash, path, opts)
	if err == nil && opts.BlockSize == 0 && len(digests) != 1 {
		return nil, fault.Wrap(wire.Hash.Name, path, errBadAnswer)
	}
	return digests, err
}

func (e *env) Truncate(ctx context.Context, path string, size int64) error {
	return errorOf(callPath(ctx, e, wire.Truncate, path, size))
}

func (e *env) Chmod(ctx context.Context, path string, mode fs.FileMode) error {
	return errorOf(callPath(ctx, e, wire.Chmod, path, mode))
}

func (e *env) Chtimes(ctx context.Context, path string, accessed, modified time.Time) error {
	return errorOf(callPath(ctx, e, wire.Chtimes, path, wire.Times{Accessed: accessed, Modified: modified}))
}

func (e *env) Symlink(ctx context.Context, target, path string) error {
	return errorOf(callPath(ctx, e, wire.Symlink, path, target))
}

func (e *env) Flush(ctx context.Context, path string) error {
	return errorOf(callPath(ctx, e, wire.Flush, path, wire.None{}))
}

func (e *env) Read(
	ctx context.Context, path string, w io.Writer, opts envs.ReadOptions,
) (copied int64, err error) {
	write := func(data []byte) error {
		total := copied + int64(len(data))
		if opts.Limit > 0 && total > opts.Limit || opts.Length > 0 && total > opts.Length {
			return errBadAnswer
		}
		n, err := fault.CallerWriter{W: w}.Write(data)
		copied += int64(n)
		return err
	}
	_, err = callPathStreaming(ctx, e, wire.Read, path, opts, func(ctx context.Context, c *wire.Call) error {
		return wire.EachPayload(ctx, c.Stream(wire.Data), write)
	})
	return copied, err
}

func (e *env) Write(ctx context.Context, path string, r io.Reader, opts envs.WriteOptions) error {
	return errorOf(callPathStreaming(ctx, e, wire.Write, path, opts, func(ctx context.Context, c *wire.Call) error {
		return upload(ctx, c, r)
	}))
}

// upload sends r as a call's data, and ends the stream only if all of it went.
func upload(ctx context.Context, c *wire.Call, r io.Reader) error {
	pipe := c.Stream(wire.Data).Pipe(ctx)
	if _, err := fault.Copy(ctx, pipe, fault.CallerReader{R: r}); err != nil {
		return err
	}
	return pipe.Close()
}

func (e *env) ReadDir(ctx context.Context, path string) iter.Seq2[envs.FileInfo, error] {
	return func(yield func(envs.FileInfo, error) bool) {
		deliver := func(entry envs.FileInfo) error {
			if !isName(entry.Name) {
				return errBadAnswer
			}
			if !yield(entry, nil) {
				return errStopIteration
			}
			return nil
		}
		receive := func(ctx context.Context, c *wire.Call) error {
			return wire.EachItem(ctx, c.Stream(wire.Values), deliver)
		}
		_, err := callPathStreaming(ctx, e, wire.ReadDir, path, wire.None{}, receive)
		if err != nil && !errors.Is(err, errStopIteration) {
			yield(envs.FileInfo{}, err)
		}
	}
}

// isName reports whether name can be an entry of a directory, and so is safe to
// join to a path.
func isName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}
