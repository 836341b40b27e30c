package worker

import (
	"cmp"
	"context"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/wire"
)

func (s *server) handlePacking(h wire.Handlers) {
	wire.Pack.Handle(h, s.pack)
	wire.Unpack.Handle(h, s.unpack)
}

// receivePaths reads a list that may be too long for a request.
func receivePaths(ctx context.Context, call *wire.Call) (paths []string, err error) {
	err = wire.EachItem(ctx, call.Stream(wire.Values), func(path string) error {
		paths = append(paths, path)
		return nil
	})
	return paths, err
}

func (s *server) pack(ctx context.Context, call *wire.Call, r wire.OnPath[envs.Filter]) (wire.None, error) {
	paths, err := receivePaths(ctx, call)
	if err != nil {
		return wire.None{}, err
	}
	opts := envs.PackOptions{Paths: paths, Filter: r.Options}
	return wire.None{}, s.env.Pack(ctx, r.Path, call.Stream(wire.Data).Pipe(ctx), opts)
}

// receiveUnpackOptions joins a request to the lists that follow it.
func receiveUnpackOptions(ctx context.Context, call *wire.Call, r wire.UnpackRequest) (envs.UnpackOptions, error) {
	opts := envs.UnpackOptions{Replace: r.Replace, NoPerms: r.NoPerms}
	conditions := map[string]envs.Condition{}
	err := wire.EachItem(ctx, call.Stream(wire.Values), func(item wire.UnpackItem) error {
		if item.If == nil {
			opts.Remove = append(opts.Remove, item.Path)
		} else {
			conditions[item.Path] = *item.If
		}
		return nil
	})
	if r.Conditional {
		opts.If = conditions
	}
	return opts, err
}

func (s *server) unpack(
	ctx context.Context, call *wire.Call, r wire.OnPath[wire.UnpackRequest],
) (wire.None, error) {
	opts, err := receiveUnpackOptions(ctx, call, r.Options)
	if err != nil {
		return wire.None{}, err
	}
	pager := wire.NewPager[wire.Unpacked](ctx, call.Stream(wire.Values))
	var reportErr error
	if r.Options.Report {
		opts.OnChange = func(change envs.Change) {
			err := pager.Add(wire.ToUnpacked(change))
			if reportErr == nil {
				reportErr = err
			}
		}
	}

	err = s.env.Unpack(ctx, r.Path, call.Stream(wire.Data).Pipe(ctx), opts)
	// The client must learn of the changes that were made even if Unpack failed.
	flushErr := pager.Flush()
	return wire.None{}, cmp.Or(err, reportErr, flushErr)
}
