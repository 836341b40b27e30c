package local

import (
	"context"
	"io"
	"io/fs"
	"math"
	"os"
	"syscall"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

func (e *env) Read(ctx context.Context, path string, w io.Writer, opts envs.ReadOptions) (copied int64, err error) {
	err = e.onPath(ctx, "read", path, func(ctx context.Context, path string) error {
		copied, err = readRange(ctx, path, w, opts)
		return err
	})
	return copied, err
}

func readRange(ctx context.Context, path string, w io.Writer, opts envs.ReadOptions) (int64, error) {
	if opts.Offset < 0 || opts.Length < 0 || opts.Limit < 0 {
		return 0, fault.New(envs.ErrInvalid, "offset, length and limit cannot be negative")
	}
	if opts.SkipLines < 0 || opts.Lines < 0 {
		return 0, fault.New(envs.ErrInvalid, "a number of lines cannot be negative")
	}
	file, stat, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return 0, err
	}
	defer file.Close()

	length := orUnlimited(opts.Length)
	if opts.SkipLines > 0 || opts.Lines > 0 {
		lines, err := findLines(ctx, file, opts.SkipLines, orUnlimited(opts.Lines))
		if err != nil || opts.Offset >= lines.Length {
			return 0, err
		}
		length = min(length, lines.Length-opts.Offset)
		opts.Offset += lines.Offset
	}
	limit := orUnlimited(opts.Limit)
	if min(stat.Size()-opts.Offset, length) > limit {
		return 0, overLimit(limit)
	}
	if opts.Offset > 0 {
		if _, err := file.Seek(opts.Offset, io.SeekStart); err != nil {
			return 0, err
		}
	}
	copied, err := fault.Copy(ctx, fault.CallerWriter{W: w}, io.LimitReader(file, min(length, limit)))
	if err != nil {
		return copied, err
	}

	// The size was only a hint: files grow, and those in /proc report none.
	if copied == limit && length > limit {
		if more, _ := file.Read(make([]byte, 1)); more > 0 {
			return copied, overLimit(limit)
		}
	}
	return copied, nil
}

func overLimit(limit int64) error {
	return fault.New(envs.ErrTooLarge, "larger than the limit of %d bytes", limit)
}

// onContent is onPath for an operation that reads a regular file.
func (e *env) onContent(
	ctx context.Context, opName, path string,
	do func(ctx context.Context, file *os.File, size int64) error,
) error {
	return e.onPath(ctx, opName, path, func(ctx context.Context, path string) error {
		file, stat, err := openRegular(path, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer file.Close()
		return do(ctx, file, stat.Size())
	})
}

func orUnlimited(n int64) int64 {
	if n == 0 {
		return math.MaxInt64
	}
	return n
}

// openRegular opens a regular file and refuses any other, without waiting for
// the other end of a FIFO.
func openRegular(path string, flag int) (*os.File, fs.FileInfo, error) {
	return createRegular(path, flag, 0)
}

// createRegular is openRegular for flags that may create the file.
func createRegular(path string, flag int, mode fs.FileMode) (*os.File, fs.FileInfo, error) {
	file, err := openPath(path, flag|openNoWait, mode)
	if err != nil {
		// Sockets and unread FIFOs fail to open, each system with an errno of its own.
		if stat, statErr := os.Stat(path); statErr == nil && flag&os.O_EXCL == 0 && !stat.Mode().IsRegular() {
			err = notRegular(stat)
		}
		return nil, nil, err
	}
	return keepIfRegular(file)
}

// keepIfRegular returns file and its status. It closes a file that is not regular, and fails.
func keepIfRegular(file *os.File) (*os.File, fs.FileInfo, error) {
	stat, err := file.Stat()
	if err == nil && !stat.Mode().IsRegular() {
		err = notRegular(stat)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, stat, nil
}

func notRegular(stat fs.FileInfo) error {
	if stat.IsDir() {
		return syscall.EISDIR
	}
	return fault.New(envs.ErrInvalid, "is a %s, not a regular file", fileKind(stat.Mode()))
}
