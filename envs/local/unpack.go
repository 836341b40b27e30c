package local

import (
	"context"
	"io"
	"os"
	"path"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/pack"
)

func (e *env) Unpack(ctx context.Context, root string, r io.Reader, opts envs.UnpackOptions) error {
	return e.onPath(ctx, "unpack", root, func(ctx context.Context, root string) error {
		stream, err := pack.NewReader(contextReader{ctx: ctx, r: fault.CallerReader{R: r}})
		if err != nil {
			return err
		}
		defer stream.Close()
		first, ok := stream.Next()
		if !ok {
			return stream.Err()
		}

		changes := &changeReporter{root: root, onChange: opts.OnChange}
		if first.Path == "." && !first.Mode.IsDir() {
			change := e.unpackSingleFile(ctx, stream, root, first, opts)
			if stream.Err() == nil {
				changes.report(change)
			}
		} else {
			u := &treeUnpacker{env: e, stream: stream, changes: changes, opts: opts}
			err = u.run(ctx, root, first)
		}

		// A broken stream is the cause of whatever else went wrong.
		if stream.Err() != nil {
			return stream.Err()
		}
		if err != nil {
			return err
		}
		return changes.firstFailure
	})
}

// changeReporter tells the caller of Unpack what became of each entry.
type changeReporter struct {
	root     string
	onChange func(envs.Change)
	// firstFailure is kept only if there is no onChange to tell.
	firstFailure error
}

// report delivers a change. One without an action has failed if it has an error, and
// was copied otherwise.
func (r *changeReporter) report(change envs.Change) {
	if change.Action == "" {
		change.Action = envs.ActionCopied
		if change.Err != nil {
			change.Action = envs.ActionFailed
		}
	}
	if change.Err != nil {
		change.Err = fault.Wrap("unpack", path.Join(r.root, change.Path), change.Err)
	}

	if r.onChange != nil {
		r.onChange(change)
		return
	}
	if change.Action == envs.ActionFailed && r.firstFailure == nil {
		r.firstFailure = change.Err
	}
}

// unpackSingleFile stores a stream that is one file at root, as Write would. It refuses a
// link, which would lead the next call on root to a place of the source's choosing.
func (e *env) unpackSingleFile(
	ctx context.Context, stream *pack.Reader, root string, entry pack.Entry, opts envs.UnpackOptions,
) envs.Change {
	if !entry.Mode.IsRegular() {
		if err := stream.Skip(); err != nil {
			return envs.Change{Path: ".", Err: err}
		}
		err := fault.New(envs.ErrInvalid, "the source is neither a file nor a directory")
		return envs.Change{Path: ".", Err: err}
	}
	r, err := e.replaceFile(ctx, root, replaceOptionsFor(entry, opts.NoPerms, conditionFor(opts, ".")))
	if err != nil {
		return envs.Change{Path: ".", Err: err}
	}
	return unpackContent(stream, entry, r)
}

// unpackContent gives a file the content of the stream's current entry.
func unpackContent(stream *pack.Reader, entry pack.Entry, r *replacement) envs.Change {
	change := envs.Change{Path: entry.Path}
	change.Err = r.run(func(file *os.File) (err error) {
		change.Size, err = stream.Finish(file)
		return err
	})
	change.Stored = withSource(r.stored, entry, change.Size)
	return change
}

func replaceOptionsFor(entry pack.Entry, noPerms bool, onlyIf *envs.Condition) replaceOptions {
	return replaceOptions{
		mode: entry.Mode, keepMode: noPerms, modTime: entry.ModTime, evenReadOnly: true,
		onlyIf: onlyIf, describe: onlyIf != nil,
	}
}

// contextReader fails once ctx is done. It does not interrupt a Read that is blocked.
type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	return n, doneOr(c.ctx, err)
}
