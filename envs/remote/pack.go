package remote

import (
	"cmp"
	"context"
	"io"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/wire"
)

func sendPaths(ctx context.Context, call *wire.Call, paths []string) error {
	pager := wire.NewPager[string](ctx, call.Stream(wire.Events))
	for _, path := range paths {
		if err := pager.Add(path); err != nil {
			return err
		}
	}
	if err := pager.Flush(); err != nil {
		return err
	}
	call.Stream(wire.Events).End()
	return nil
}

func (e *env) Pack(ctx context.Context, root string, w io.Writer, opts envs.PackOptions) error {
	return failure(conversePath(ctx, e, wire.Pack, root, opts.Filter, func(ctx context.Context, call *wire.Call) error {
		if err := sendPaths(ctx, call, opts.Paths); err != nil {
			return err
		}
		_, err := call.Stream(wire.Data).Pipe(ctx).WriteTo(fault.CallerWriter{W: w})
		return err
	}))
}

func (e *env) Unpack(ctx context.Context, root string, r io.Reader, opts envs.UnpackOptions) error {
	request := wire.UnpackRequest{Replace: opts.Replace, Report: opts.OnChange != nil}
	return failure(conversePath(ctx, e, wire.Unpack, root, request, func(ctx context.Context, call *wire.Call) error {
		ctx, stop := fault.WithStop(ctx)
		defer stop(nil)
		reported := make(chan error, 1)
		go func() {
			err := wire.EachItem(ctx, call.Stream(wire.Events), func(entry wire.Unpacked) error {
				if opts.OnChange == nil || entry.Action == envs.ActionFailed && entry.Failure == nil {
					return errNonsense
				}
				opts.OnChange(entry.Change())
				return nil
			})
			if err != nil {
				stop(err)
			}
			reported <- err
		}()
		err := sendPaths(ctx, call, opts.Remove)
		if err == nil {
			err = upload(ctx, call, r)
		}
		select {
		case <-call.Done(): // all its reports have come, and are worth having
		default:
			if err != nil {
				stop(err)
			}
		}
		return cmp.Or(<-reported, err)
	}))
}
