package envs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/awf/awf/envs/internal/memlimit"
)

// sendStream sends the entries at paths as one stream from Pack to Unpack, and then
// deletes those in remove. It returns only an error that ends the whole copy.
func (c *copier) sendStream(ctx context.Context, p *copyPlan, paths, remove []string) error {
	paths = slices.DeleteFunc(paths, c.isWithheld)
	if len(paths) == 0 {
		return nil
	}
	return c.sendPacked(ctx, p, paths, UnpackOptions{Remove: remove, Replace: c.skipUnchanged || c.opts.Delete})
}

// sendPacked packs the entries at paths, unpacks them with opts, and records their outcomes.
func (c *copier) sendPacked(ctx context.Context, p *copyPlan, paths []string, opts UnpackOptions) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	// The caller may keep every change, so the destination must not be able to report them without end.
	var budget memlimit.Budget
	opts.NoPerms = c.opts.NoPerms
	opts.OnChange = func(change Change) {
		if err := budget.Spend(change.Path, fmt.Sprint(change.Err)); err != nil {
			cancel(err)
			return
		}
		c.recordUnpacked(p, change)
	}

	pack := func(w io.Writer) error {
		return c.from.withHost(c.packSource(ctx, w, paths))
	}
	unpack := func(r io.Reader) error {
		err := c.to.Unpack(ctx, c.to.root, r, opts)
		if err != nil {
			cancel(nil)
		}
		return c.to.withHost(err)
	}
	return pipe(pack, unpack)
}

// recordUnpacked records a change that Unpack has reported, blaming the right side for a failure.
func (c *copier) recordUnpacked(p *copyPlan, change Change) {
	if change.Action == ActionFailed {
		c.withheld[change.Path] = true
	}
	if failure, ok := errors.AsType[*Error](change.Err); ok && failure.Op == "pack" {
		c.recordUnreadable(change.Path, failure.Kind, failure.Err)
		return
	}
	if change.Action == ActionCopied && !p.isChanged[change.Path] {
		return // This directory was sent only because something in it changes.
	}
	change.Err = c.to.withHost(change.Err)
	c.tally.addProgress(change.Size)
	c.tally.record(change)
}

// recordUnreadable records that an entry of the source could not be read.
func (c *copier) recordUnreadable(entry string, kind ErrorKind, cause error) {
	err := &Error{Kind: kind, Op: "read", Path: c.from.abs(entry), Err: cause}
	c.tally.recordSourceFailure(entry, c.from.withHost(err))
}

// pipe runs a producer and a consumer of one stream, waits for both, and returns the
// error of whichever failed first.
func pipe(produce func(io.Writer) error, consume func(io.Reader) error) error {
	r, w := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		err := produce(w)
		produced <- err
		w.CloseWithError(err)
	}()

	consumerErr := consume(r)
	if consumerErr == nil {
		// A consumer may stop just short of the end, which must not fail the producer.
		_, _ = io.Copy(io.Discard, r)
	}
	r.Close()
	producerErr := <-produced

	// ErrCallback means that the consumer's reader failed, so the producer has the cause.
	if producerErr != nil && (consumerErr == nil || KindOf(consumerErr) == ErrCallback) {
		return producerErr
	}
	return consumerErr
}
