package remote

import (
	"context"
	"io"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/wire"
)

// sendList sends, in pages, a list that may be too long for a request.
func sendList[T any](ctx context.Context, c *wire.Call, items []T) error {
	pager := wire.NewPager[T](ctx, c.Stream(wire.Values))
	for _, item := range items {
		if err := pager.Add(item); err != nil {
			return err
		}
	}
	if err := pager.Flush(); err != nil {
		return err
	}
	c.Stream(wire.Values).End()
	return nil
}

func (e *env) Pack(ctx context.Context, root string, w io.Writer, opts envs.PackOptions) error {
	stream := func(ctx context.Context, c *wire.Call) error {
		if err := sendList(ctx, c, opts.Paths); err != nil {
			return err
		}
		_, err := c.Stream(wire.Data).Pipe(ctx).WriteTo(fault.CallerWriter{W: w})
		return err
	}
	return errorOf(callPathStreaming(ctx, e, wire.Pack, root, opts.Filter, stream))
}

func (e *env) Unpack(ctx context.Context, root string, r io.Reader, opts envs.UnpackOptions) error {
	request := wire.UnpackRequest{
		Replace: opts.Replace, NoPerms: opts.NoPerms, Report: opts.OnChange != nil, Conditional: opts.If != nil,
	}
	stream := func(ctx context.Context, c *wire.Call) error { return streamUnpack(ctx, c, r, opts) }
	return errorOf(callPathStreaming(ctx, e, wire.Unpack, root, request, stream))
}

func unpackItems(opts envs.UnpackOptions) []wire.UnpackItem {
	var items []wire.UnpackItem
	for _, path := range opts.Remove {
		items = append(items, wire.UnpackItem{Path: path})
	}
	for path, condition := range opts.If {
		items = append(items, wire.UnpackItem{Path: path, If: &condition})
	}
	return items
}

// streamUnpack sends the paths to remove, the conditions and then the packed tree, while it receives
// the worker's reports of changes.
func streamUnpack(ctx context.Context, c *wire.Call, r io.Reader, opts envs.UnpackOptions) error {
	ctx, stop := fault.WithStop(ctx)
	defer stop(nil)
	received := make(chan error, 1)
	go func() {
		err := receiveChanges(ctx, c, opts)
		if err != nil {
			stop(err)
		}
		received <- err
	}()

	sendErr := sendList(ctx, c, unpackItems(opts))
	if sendErr == nil {
		sendErr = upload(ctx, c, r)
	}
	select {
	case <-c.Done():
		// All reports have arrived. The caller gets them even if the upload failed.
	default:
		if sendErr != nil {
			stop(sendErr)
		}
	}
	if err := <-received; err != nil {
		return err
	}
	return sendErr
}

func receiveChanges(ctx context.Context, c *wire.Call, opts envs.UnpackOptions) error {
	return wire.EachItem(ctx, c.Stream(wire.Values), func(entry wire.Unpacked) error {
		if opts.OnChange == nil || entry.Action == envs.ActionFailed && entry.Failure == nil {
			return errBadAnswer
		}
		if opts.If != nil && entry.Action == envs.ActionCopied && entry.Stored == nil {
			return errBadAnswer
		}
		opts.OnChange(entry.Change())
		return nil
	})
}
