package local

import (
	"context"
	"io"
	"io/fs"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/pack"
	"github.com/awf/awf/envs/internal/partial"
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

		switch {
		case len(opts.Paths) > 0:
			err = packPaths(ctx, stream, root, opts.Paths)
		case stat.IsDir():
			err = e.packTree(ctx, stream, root, opts.Filter)
		default:
			err = packEntry(ctx, stream, root, ".")
		}
		if err != nil {
			return err
		}
		return stream.Close()
	})
}

func packPaths(ctx context.Context, stream *pack.Writer, root string, paths []string) error {
	for _, path := range paths {
		if err := packEntry(ctx, stream, root, path); err != nil {
			return err
		}
	}
	return nil
}

// packTree packs the directory root and all that filter keeps beneath it. What the walk
// could not read goes into the stream last, as failures.
func (e *env) packTree(ctx context.Context, stream *pack.Writer, root string, filter envs.Filter) error {
	if err := packEntry(ctx, stream, root, "."); err != nil {
		return err
	}

	var streamErr error
	summary, err := e.Walk(ctx, root, envs.WalkOptions{Filter: filter}, func(entry envs.Entry) error {
		streamErr = packEntry(ctx, stream, root, entry.Path)
		return streamErr
	})
	if streamErr != nil {
		return streamErr // Walk's error would blame the callback.
	}
	if err != nil {
		return err
	}

	for _, missed := range summary.Unreadable {
		stream.Begin(pack.Entry{Path: missed.Path, Mode: fs.ModeDir})
		if err := stream.End(fault.New(missed.Kind, "%s", missed.Message)); err != nil {
			return err
		}
	}
	return nil
}

// packEntry adds one entry to the stream. If the entry cannot be read, the stream carries
// that failure. The error that packEntry returns is one that ends the stream.
func packEntry(ctx context.Context, stream *pack.Writer, root, path string) error {
	entry, file, readErr := openEntry(root, path)
	stream.Begin(entry)
	if file != nil {
		defer file.Close()
		readErr = packContent(ctx, stream, file)
	}
	err := stream.End(fault.Wrap("", "", readErr))
	return doneOr(ctx, err)
}

// packContent adds a file's content to the stream. It fails if the file was rewritten
// meanwhile, but not if it has only grown.
func packContent(ctx context.Context, stream *pack.Writer, file *os.File) error {
	before, sparse, err := versionOf(file)
	if err != nil {
		return err
	}
	size := before.Size
	if sparse && hasHole(file, size) {
		err = packExtents(ctx, stream, file, size)
	} else {
		// The size is only a hint: the files in /proc and /sys report a false one.
		size, err = fault.Copy(ctx, stream, file)
	}
	if err != nil {
		return err
	}

	after, err := versionSince(file, before)
	if err != nil || before.Untouched(after) {
		return err
	}
	if size < before.Size {
		return errSourceChanged
	}
	var again pack.Checksum
	if err := readSpan(ctx, &again, file, partial.Span{Length: size}); err != nil {
		return err
	}
	if again != stream.Checksum() {
		return errSourceChanged
	}
	return nil
}

// packExtents adds a file's first size bytes to the stream, with holes as holes.
func packExtents(ctx context.Context, stream *pack.Writer, file *os.File, size int64) error {
	var done int64
	for extent := range extents(file, 0, size) {
		stream.Hole(extent.Offset - done)
		if err := readSpan(ctx, stream, file, extent); err != nil {
			return err
		}
		done = extent.End()
	}
	stream.Hole(size - done)
	return nil
}

// openEntry describes an entry and, if it is a regular file, opens it. It follows a link
// only if that is the root. With an error, the description still holds the path.
func openEntry(root, path string) (pack.Entry, *os.File, error) {
	fullPath := root
	stat := os.Stat
	flag := os.O_RDONLY
	if path != "." {
		fullPath = root + "/" + path
		stat = os.Lstat
		flag |= openNoFollow
	}

	unreadable := pack.Entry{Path: path, Mode: fs.ModeIrregular}
	if err := pathStyle.Check(path); err != nil {
		return unreadable, nil, err
	}
	info, err := stat(fullPath)
	if err != nil {
		return unreadable, nil, err
	}
	var file *os.File
	var target string
	switch {
	case info.Mode().IsRegular():
		file, info, err = openRegular(fullPath, flag)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err = readlink(fullPath)
	}
	if err != nil {
		return unreadable, nil, err
	}

	uid, _ := owner(info)
	return pack.Entry{Path: path, Mode: modeOf(info), ModTime: info.ModTime(), Target: target, UID: uid}, file, nil
}
