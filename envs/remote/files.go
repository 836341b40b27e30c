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

// askPath makes a call on a path that has no streams.
func askPath[Options, Reply any](ctx context.Context, e *env, m wire.Method[wire.OnPath[Options], Reply], path string, opts Options) (Reply, error) {
	return conversePath(ctx, e, m, path, opts, silent)
}

func conversePath[Options, Reply any](ctx context.Context, e *env, m wire.Method[wire.OnPath[Options], Reply], path string, opts Options, talk talker) (Reply, error) {
	path = e.Resolve(path)
	return converse(ctx, e, m, path, wire.OnPath[Options]{Path: path, Options: opts}, talk)
}

func failure(_ wire.None, err error) error { return err }

func (e *env) Stat(ctx context.Context, path string, opts envs.StatOptions) (envs.FileInfo, error) {
	return askPath(ctx, e, wire.Stat, path, opts)
}

func (e *env) Mkdir(ctx context.Context, path string, opts envs.MkdirOptions) error {
	return failure(askPath(ctx, e, wire.Mkdir, path, opts))
}

func (e *env) Remove(ctx context.Context, path string, opts envs.RemoveOptions) error {
	return failure(askPath(ctx, e, wire.Remove, path, opts))
}

func (e *env) Rename(ctx context.Context, from, to string) error {
	return failure(askPath(ctx, e, wire.Rename, from, e.Resolve(to)))
}

func (e *env) Canonical(ctx context.Context, path string) (string, error) {
	return askPath(ctx, e, wire.Canonical, path, wire.None{})
}

func (e *env) ScanLines(ctx context.Context, path string, start, end int64) (envs.LineRange, error) {
	return askPath(ctx, e, wire.ScanLines, path, wire.Span{Start: start, End: end})
}

func (e *env) Hash(ctx context.Context, path string, opts envs.HashOptions) ([]envs.Digest, error) {
	digests, err := askPath(ctx, e, wire.Hash, path, opts)
	if err == nil && opts.BlockSize == 0 && len(digests) != 1 {
		return nil, fault.Wrap(wire.Hash.Name, path, errNonsense)
	}
	return digests, err
}

func (e *env) Truncate(ctx context.Context, path string, size int64) error {
	return failure(askPath(ctx, e, wire.Truncate, path, size))
}

func (e *env) Chmod(ctx context.Context, path string, mode fs.FileMode) error {
	return failure(askPath(ctx, e, wire.Chmod, path, mode))
}

func (e *env) Chtimes(ctx context.Context, path string, accessed, modified time.Time) error {
	return failure(askPath(ctx, e, wire.Chtimes, path, wire.Times{Accessed: accessed, Modified: modified}))
}

func (e *env) Symlink(ctx context.Context, target, path string) error {
	return failure(askPath(ctx, e, wire.Symlink, path, target))
}

func (e *env) Flush(ctx context.Context, path string) error {
	return failure(askPath(ctx, e, wire.Flush, path, wire.None{}))
}

func (e *env) Read(ctx context.Context, path string, w io.Writer, opts envs.ReadOptions) (copied int64, err error) {
	_, err = conversePath(ctx, e, wire.Read, path, opts, func(ctx context.Context, call *wire.Call) error {
		return wire.EachPayload(ctx, call.Stream(wire.Data), func(data []byte) error {
			if total := copied + int64(len(data)); opts.Limit > 0 && total > opts.Limit || opts.Length > 0 && total > opts.Length {
				return errNonsense
			}
			n, err := fault.CallerWriter{W: w}.Write(data)
			copied += int64(n)
			return err
		})
	})
	return copied, err
}

func (e *env) Write(ctx context.Context, path string, r io.Reader, opts envs.WriteOptions) error {
	return failure(conversePath(ctx, e, wire.Write, path, opts, func(ctx context.Context, call *wire.Call) error {
		return upload(ctx, call, r)
	}))
}

// upload sends r as a call's data, and ends the stream only if all of it went.
func upload(ctx context.Context, call *wire.Call, r io.Reader) error {
	pipe := call.Stream(wire.Data).Pipe(ctx)
	if _, err := fault.Copy(ctx, pipe, fault.CallerReader{R: r}); err != nil {
		return err
	}
	return pipe.Close()
}

func (e *env) ReadDir(ctx context.Context, path string) iter.Seq2[envs.FileInfo, error] {
	return func(yield func(envs.FileInfo, error) bool) {
		_, err := conversePath(ctx, e, wire.ReadDir, path, wire.None{}, func(ctx context.Context, call *wire.Call) error {
			return wire.EachItem(ctx, call.Stream(wire.Events), func(entry envs.FileInfo) error {
				if !isName(entry.Name) {
					return errNonsense
				} else if !yield(entry, nil) {
					return errEnough
				}
				return nil
			})
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(envs.FileInfo{}, err)
		}
	}
}

// isName reports whether name can be an entry of a directory, and so is safe to
// join to a path.
func isName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}
