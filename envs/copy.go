package envs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/awf/awf/envs/internal/memlimit"
)

// Location is a file or a tree in an environment.
type Location struct {
	Env  ExecutionEnv
	Path string
}

// CopyOptions adjusts [Copy] and [Sync].
type CopyOptions struct {
	// Filter leaves parts of the source out, and protects them at the destination.
	Filter
	// Delete removes what the source lacks, unless any of the source could not be read.
	Delete bool
	// Checksum makes Sync compare content, in place of size and time.
	Checksum bool
	// DryRun reports the changes without making them.
	DryRun bool
	// OnChange hears of each entry that is not left as it was, and OnProgress of
	// the bytes of content so far and in all. They are called one at a time.
	OnChange   func(Change)
	OnProgress func(done, total int64)
}

// CopyReport counts entries by their fate, and the bytes of the files copied.
type CopyReport struct {
	Copied, Unchanged, Deleted, Skipped, Failed int
	Bytes                                       int64
}

// Copy makes to, which need not exist, hold the file or the tree at from, with
// its modes, times and symbolic links. Owners and hard links are not kept.
//
// Each file is verified and then put in place atomically, and nothing that the
// source sends can land outside to. Small files travel as one compressed stream.
// A large one goes by blocks into a hidden file beside its destination, so a copy
// that was cut resumes when it is run again. On a long link its blocks also travel
// over further connections, if the environment can open them unattended.
//
// An entry that fails does not stop the others; the error then wraps the first
// failure. Errors name the machine that they come from.
func Copy(ctx context.Context, from, to Location, opts CopyOptions) (CopyReport, error) {
	return newCopier(from, to, opts, false).run(ctx)
}

// Sync is [Copy] that sends only what differs.
func Sync(ctx context.Context, from, to Location, opts CopyOptions) (CopyReport, error) {
	return newCopier(from, to, opts, true).run(ctx)
}

type copier struct {
	from, to side
	opts     CopyOptions
	compare  bool

	mu           sync.Mutex
	report       CopyReport
	reported     map[string]bool // directories take part in several transfers
	firstFailure error
	sourceFailed bool
	done, total  int64
}

// side is a location with an absolute path.
type side struct {
	ExecutionEnv
	root string
}

func (s side) at(entry string) string { return path.Join(s.root, entry) }

// name adds the machine's name to an error.
func (s side) name(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", strings.TrimPrefix(s.Info().ID, "ssh:"), err)
}

func newCopier(from, to Location, opts CopyOptions, compare bool) *copier {
	return &copier{
		from: side{from.Env, Abs(from.Env, from.Path)}, to: side{to.Env, Abs(to.Env, to.Path)},
		opts: opts, compare: compare, reported: map[string]bool{},
	}
}

func (c *copier) run(ctx context.Context) (CopyReport, error) {
	p, err := c.plan(ctx)
	if err == nil && c.opts.DryRun {
		c.pretend(p)
	} else if err == nil {
		err = c.carryOut(ctx, p)
	}
	if err == nil && c.report.Failed > 1 {
		err = fmt.Errorf("%w (and %d more)", c.firstFailure, c.report.Failed-1)
	}
	return c.report, cmp.Or(err, c.firstFailure)
}

func (c *copier) pretend(p *plan) {
	for _, entry := range p.changed {
		change := Change{Path: entry.Path, Action: ActionCopied}
		if entry.Kind() == KindFile {
			change.Size = entry.Size
		}
		c.note(change)
	}
	for _, entry := range p.extra {
		if !c.sourceFailed {
			c.note(Change{Path: entry, Action: ActionDeleted})
		}
	}
}

func (c *copier) carryOut(ctx context.Context, p *plan) error {
	if len(p.inTheWay) > 0 && !c.sourceFailed {
		if err := c.transfer(ctx, p, p.paths(isDir), p.inTheWay); err != nil {
			return err
		}
	}
	if err := c.transfer(ctx, p, p.paths(isSmall), nil); err != nil {
		return err
	}
	large := slices.DeleteFunc(slices.Clone(p.changed), isSmall)
	if err := c.copyLarge(ctx, large); err != nil {
		return err
	}
	if c.sourceFailed {
		p.extra = nil
	}
	if len(large) == 0 && len(p.extra) == 0 {
		return nil
	}
	// Deleting waits until all of the source has been read. This also puts right
	// the times of the directories that large files have gone into.
	return c.transfer(ctx, p, p.paths(isDir), p.extra)
}

// transfer sends entries as one stream, and then removes others.
func (c *copier) transfer(ctx context.Context, p *plan, paths, remove []string) error {
	if len(paths) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var budget memlimit.Budget // callers may keep the changes
	return relay(
		func(w io.Writer) error {
			return c.from.name(c.from.Pack(ctx, c.from.root, w, PackOptions{Paths: paths}))
		},
		func(r io.Reader) error {
			err := c.to.Unpack(ctx, c.to.root, r, UnpackOptions{Remove: remove, Replace: c.compare || c.opts.Delete, OnChange: func(change Change) {
				if err := budget.Spend(change.Path, fmt.Sprint(change.Err)); err != nil {
					cancel(err)
				} else if e, ok := errors.AsType[*Error](change.Err); ok && e.Op == "pack" {
					c.sourceFailure(change.Path, &Error{Kind: e.Kind, Op: "read", Path: c.from.at(change.Path), Err: e.Err})
				} else if change.Action != ActionCopied || p.isChanged[change.Path] {
					change.Err = c.to.name(change.Err)
					c.advance(change.Size)
					c.note(change)
				}
			}})
			if err != nil {
				cancel(nil)
			}
			return c.to.name(err)
		})
}

// relay joins a producer to a consumer, and returns the error of whichever failed first.
func relay(produce func(io.Writer) error, consume func(io.Reader) error) error {
	r, w := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		err := produce(w)
		produced <- err
		w.CloseWithError(err)
	}()
	err := consume(r)
	if err == nil {
		_, _ = io.Copy(io.Discard, r) // a consumer may stop just short of the end
	}
	r.Close()
	if producerErr := <-produced; err == nil || KindOf(err) == ErrCallback {
		return cmp.Or(producerErr, err)
	}
	return err
}

func (c *copier) sourceFailure(entry string, err error) {
	c.mu.Lock()
	c.sourceFailed = true
	c.mu.Unlock()
	c.note(Change{Path: entry, Action: ActionFailed, Err: c.from.name(err)})
}

func (c *copier) note(change Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch change.Action {
	case ActionCopied:
		if c.reported[change.Path] {
			return
		}
		c.reported[change.Path] = true
		c.report.Copied++
		c.report.Bytes += change.Size
	case ActionDeleted:
		c.report.Deleted++
	case ActionSkipped:
		c.report.Skipped++
	default:
		c.report.Failed++
		c.firstFailure = cmp.Or(c.firstFailure, change.Err)
	}
	if c.opts.OnChange != nil {
		c.opts.OnChange(change)
	}
}

func (c *copier) advance(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done += bytes; bytes != 0 && c.opts.OnProgress != nil {
		c.opts.OnProgress(c.done, c.total)
	}
}
