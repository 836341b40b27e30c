package local

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/pack"
)

func (e *env) Unpack(ctx context.Context, root string, r io.Reader, opts envs.UnpackOptions) error {
	return e.onPath(ctx, "unpack", root, func(ctx context.Context, root string) error {
		stream, err := pack.NewReader(interruptible{ctx, fault.CallerReader{R: r}})
		if err != nil {
			return err
		}
		defer stream.Close()
		var firstFailure error
		report := func(change envs.Change) {
			if change.Err != nil {
				change.Action = cmp.Or(change.Action, envs.ActionFailed)
				change.Err = fault.Wrap("unpack", envs.Join(e, root, change.Path), change.Err)
			}
			if change.Action = cmp.Or(change.Action, envs.ActionCopied); opts.OnChange != nil {
				opts.OnChange(change)
			} else if change.Action == envs.ActionFailed {
				firstFailure = cmp.Or(firstFailure, change.Err)
			}
		}
		first, more := stream.Next()
		if more && first.Path == "." && !first.Mode.IsDir() {
			size, err := e.unpackAsRoot(stream, root, first)
			if stream.Err() == nil {
				report(envs.Change{Path: ".", Size: size, Err: err})
			}
		} else if more {
			err = unpackTree(ctx, stream, root, first, opts, report)
		}
		return cmp.Or(stream.Err(), err, firstFailure)
	})
}

// unpackAsRoot stores a stream that is one file, as Write would. It takes no link,
// which would lead the next call on root elsewhere.
func (e *env) unpackAsRoot(stream *pack.Reader, root string, entry pack.Entry) (size int64, err error) {
	if !entry.Mode.IsRegular() {
		_, err := stream.Finish(io.Discard)
		return 0, cmp.Or(err, fault.New(envs.ErrInvalid, "the source is neither a file nor a directory"))
	}
	if err = checkFileName(root); err == nil {
		err = e.replace(root, entry.Mode, true, func(file *os.File) error {
			size, err = stream.Finish(file)
			return err
		})
	}
	if err == nil {
		// Only its owner can set these on a file that was written in place.
		_, _ = os.Chmod(root, entry.Mode), os.Chtimes(root, time.Time{}, entry.ModTime)
	}
	return size, err
}

type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	n, err := i.r.Read(p)
	return n, cmp.Or(fault.Done(i.ctx), err)
}

const permissions = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky
