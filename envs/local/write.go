package local

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

func (e *env) Write(ctx context.Context, path string, r io.Reader, opts envs.WriteOptions) error {
	return e.onPath(ctx, "write", path, func(ctx context.Context, path string) error {
		if opts.Offset < 0 || opts.Offset > 0 && opts.How != envs.WriteAt {
			return fault.New(envs.ErrInvalid, "an offset needs WriteAt, and cannot be negative")
		}
		if opts.If != nil && opts.How != envs.WriteReplace {
			return fault.New(envs.ErrInvalid, "a condition needs WriteReplace")
		}
		if err := validateCondition(opts.If); err != nil {
			return err
		}
		if err := checkFileName(path); err != nil {
			return err
		}

		fill := func(file *os.File) error {
			_, err := fault.Copy(ctx, file, fault.CallerReader{R: r})
			return err
		}
		switch opts.How {
		case envs.WriteReplace:
			how := replaceOptions{mode: cmp.Or(opts.Mode, 0o666), keepMode: opts.Mode == 0, onlyIf: opts.If}
			r, err := e.replaceFile(ctx, path, how)
			if err != nil {
				return err
			}
			if r.condition != nil {
				r.condition.evenLocked = true // A condition should not refuse what a plain write allows.
			}
			return r.run(fill)
		case envs.WriteInPlace:
			return writeInPlace(path, os.O_TRUNC, opts, fill)
		case envs.WriteAppend:
			return writeInPlace(path, os.O_APPEND, opts, fill)
		case envs.WriteNew:
			return writeInPlace(path, os.O_EXCL, opts, fill)
		case envs.WriteAt:
			return writeInPlace(path, 0, opts, fill)
		}
		return fault.New(envs.ErrInvalid, "unknown way to write %q", opts.How)
	})
}

// writeInPlace opens the file at path with flag, creating it and its parents if need be,
// and lets fill write to it directly.
func writeInPlace(path string, flag int, opts envs.WriteOptions, fill func(*os.File) error) (err error) {
	flag |= os.O_WRONLY | os.O_CREATE
	mode := cmp.Or(opts.Mode.Perm(), 0o666)
	file, _, err := createRegular(path, flag, mode)
	if errors.Is(err, fs.ErrNotExist) {
		if err := makeParents(path); err != nil {
			return err
		}
		file, _, err = createRegular(path, flag, mode)
	}
	if err != nil {
		return err
	}
	defer closeWritten(file, &err)

	if opts.Mode != 0 {
		if err := file.Chmod(opts.Mode); err != nil {
			return err
		}
	}
	if opts.Offset > 0 {
		if _, err := file.Seek(opts.Offset, io.SeekStart); err != nil {
			return err
		}
	}
	return fill(file)
}

// closeWritten closes a file, and stores a failure in *err unless that holds one already.
// Some file systems report a failed write only at the close.
func closeWritten(file *os.File, err *error) {
	closeErr := file.Close()
	if *err == nil {
		*err = closeErr
	}
}
