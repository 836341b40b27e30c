package local

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/pack"
)

func (e *env) Pack(ctx context.Context, root string, w io.Writer, opts envs.PackOptions) error {
	return e.onPath(ctx, "pack", root, func(ctx context.Context, root string) error {
		stat, err := os.Stat(root)
		if err != nil {
			return err
		}
		stream, err := pack.NewWriter(fault.CallerWriter{W: w})
		if err != nil {
			return err
		}
		paths := opts.Paths
		if len(paths) == 0 {
			paths = []string{"."}
		}
		for _, path := range paths {
			if err := packEntry(ctx, stream, root, path); err != nil {
				return err
			}
		}
		if len(opts.Paths) == 0 && stat.IsDir() {
			if err := e.packTree(ctx, stream, root, opts.Filter); err != nil {
				return err
			}
		}
		return stream.Close()
	})
}

func (e *env) packTree(ctx context.Context, stream *pack.Writer, root string, filter envs.Filter) error {
	var broken error
	summary, err := e.Walk(ctx, root, envs.WalkOptions{Filter: filter}, func(entry envs.Entry) error {
		broken = packEntry(ctx, stream, root, entry.Path)
		return broken
	})
	for _, missed := range summary.Unreadable {
		stream.Begin(pack.Entry{Path: missed.Path, Mode: fs.ModeDir})
		err = cmp.Or(err, stream.End(fault.New(missed.Kind, "%s", missed.Message)))
	}
	return cmp.Or(broken, err)
}

// packEntry returns only what stops the stream. The entry's own failure goes into it.
func packEntry(ctx context.Context, stream *pack.Writer, root, path string) error {
	full, stat, flag := root, os.Stat, os.O_RDONLY
	if path != "." {
		full, stat, flag = root+"/"+path, os.Lstat, os.O_RDONLY|openNoFollow
	}
	entry := pack.Entry{Path: path, Mode: fs.ModeIrregular}
	var file *os.File
	info, err := stat(full)
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		if file, info, err = openRegular(full, flag); err == nil {
			defer file.Close()
		}
	case info.Mode().Type() == fs.ModeSymlink:
		entry.Target, err = os.Readlink(full)
	}
	if err == nil {
		entry.Mode, entry.ModTime = info.Mode(), info.ModTime()
		entry.UID, _ = owner(info)
	}
	stream.Begin(entry)
	if file != nil {
		_, err = fault.Copy(ctx, stream, file)
	}
	return cmp.Or(fault.Done(ctx), stream.End(fault.Wrap("", "", err)))
}
