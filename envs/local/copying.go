package local

import (
	"context"
	"io"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/chunk"
	"github.com/awf/awf/envs/internal/copying"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/partial"
)

func (e *env) CopyCalls() copying.Calls[envs.Condition, envs.Stored] { return copyCalls{e} }

// copyCalls implements [copying.Calls].
type copyCalls struct{ env *env }

func (c copyCalls) Identify(ctx context.Context, path string) (identity copying.Identity, err error) {
	err = c.env.onPath(ctx, "stat", path, func(_ context.Context, path string) error {
		stat, err := os.Stat(path)
		if err != nil {
			return err
		}
		id := fileID(stat)
		identity = copying.Identity{Device: id.Device, Inode: id.Inode, Created: createdAt(path, stat)}
		return nil
	})
	return identity, err
}

func (c copyCalls) CheckWritable(ctx context.Context, path string) error {
	return c.env.onPath(ctx, "write to", path, func(_ context.Context, path string) error {
		return checkWritable(path)
	})
}

func (c copyCalls) Version(
	ctx context.Context, path string, since *partial.Version,
) (version partial.Version, err error) {
	err = c.env.onContent(ctx, "read", path, func(_ context.Context, file *os.File, _ int64) error {
		if since == nil {
			version, err = describeSource(file)
		} else {
			version, err = confirmSource(file, *since)
		}
		return err
	})
	return version, err
}

func (c copyCalls) Cut(ctx context.Context, root string, cut partial.Cut) (list chunk.List, err error) {
	err = c.env.onPath(ctx, "read", root, func(ctx context.Context, root string) error {
		file, err := openBelow(root, cut.Entry)
		if err != nil {
			return err
		}
		defer file.Close()
		list, err = cutFile(ctx, file, cut.Query)
		return err
	})
	return list, err
}

func (c copyCalls) Reuse(ctx context.Context, root string, reuse partial.Reuse) error {
	return c.env.onPath(ctx, partial.OpReuse, root, func(ctx context.Context, root string) error {
		old, err := openBelow(root, reuse.Entry)
		if err != nil {
			return err
		}
		defer old.Close()
		return reuseOld(ctx, old, reuse)
	})
}

func (c copyCalls) ReadSpans(ctx context.Context, path string, w io.Writer, query partial.Query) error {
	return c.env.onContent(ctx, "read", path, func(ctx context.Context, file *os.File, _ int64) error {
		if _, err := confirmSource(file, query.Since); err != nil {
			return err
		}
		return writeSpans(ctx, fault.CallerWriter{W: w}, file, query)
	})
}

func (c copyCalls) WriteSpans(ctx context.Context, path string, r io.Reader, spans []partial.Span) error {
	return c.env.onPath(ctx, "write", path, func(ctx context.Context, path string) error {
		return storeSpans(ctx, path, fault.CallerReader{R: r}, spans)
	})
}

func (c copyCalls) Assemble(
	ctx context.Context, root string, file partial.File, onlyIf map[string]envs.Condition, fill partial.Fill,
) (stored *envs.Stored, err error) {
	err = c.env.onPath(ctx, "unpack", root, func(ctx context.Context, root string) error {
		stored, err = c.env.unpackLarge(ctx, root, assembly{File: file, onlyIf: onlyIf, fill: fill})
		return err
	})
	return stored, err
}
