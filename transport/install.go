package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/transport/internal/bootstrap"
	"github.com/awf/awf/transport/internal/upload"
	"github.com/awf/awf/transport/internal/watchdog"
)

// InstallMethod is a way to upload the worker.
type InstallMethod string

// The methods, in the order in which [Install] tries them. A Windows host takes only sftp.
const (
	InstallBySCP   InstallMethod = "scp"
	InstallBySFTP  InstallMethod = "sftp"
	InstallByStdin InstallMethod = "stdin"
)

// InstallOptions adjusts [Install].
type InstallOptions struct {
	// Method, unless empty, is the only one to try.
	Method InstallMethod
	// Progress, unless nil, is called as the bytes of each upload are sent.
	Progress func(sent, total int64)
}

// Installation is the outcome of [Install].
type Installation struct {
	Path string
	// Method is empty if the worker was there already.
	Method InstallMethod
}

// Install puts the worker where [Dial] will find it.
func Install(
	ctx context.Context, target Target, workers Workers, opts Options, install InstallOptions,
) (done Installation, err error) {
	var methods []InstallMethod
	switch install.Method {
	case "":
		methods = []InstallMethod{InstallBySCP, InstallBySFTP, InstallByStdin}
	case InstallBySCP, InstallBySFTP, InstallByStdin:
		methods = []InstallMethod{install.Method}
	default:
		return done, hint.With(fmt.Errorf("unknown upload method %q", install.Method), "use scp, sftp or stdin")
	}

	err = withRoute(ctx, target, workers, opts, func(r route, opts Options) (err error) {
		for _, method := range methods {
			u := uploader{route: r, method: method, progress: install.Progress}
			done, err = u.install(ctx, workers, opts)
			_, uploadFailed := errors.AsType[*bootstrap.FillError](err)
			if !uploadFailed || ctx.Err() != nil {
				break
			}
			opts.Log.Debug("an upload failed", "error", err)
		}
		return err
	})
	return done, err
}

// uploader installs the worker by one method.
type uploader struct {
	route    route
	method   InstallMethod
	progress func(sent, total int64)
}

func (u uploader) install(ctx context.Context, workers Workers, opts Options) (Installation, error) {
	scriptOpts := opts.bootstrap(u.route)
	scriptOpts.Progress = u.progress
	if u.method != InstallBySFTP {
		scriptOpts.Windows.SFTP = nil
	}
	var fill bootstrap.Filler
	if u.method != InstallByStdin {
		fill = u.fill
	}

	path, uploaded, err := bootstrap.Install(ctx, u.route.start, workers, scriptOpts, fill)
	if err != nil {
		return Installation{}, err
	}
	if !uploaded {
		return Installation{Path: path}, nil
	}
	return Installation{Path: path, Method: u.method}, nil
}

// fill is a [bootstrap.Filler] that uses scp or sftp, and gives up if the upload stalls.
func (u uploader) fill(ctx context.Context, path string, content []byte) error {
	ctx, timer := watchdog.Start(ctx)
	defer timer.Stop()
	timer.Expect(bootstrap.ForUpload, u.route.waitLimit())

	size := int64(len(content))
	report := func(sent int64) {
		// The limit is longer from here on, since a whole SSH window may be in flight.
		timer.Expect(bootstrap.ForUpload, 4*u.route.waitLimit())
		if u.progress != nil {
			u.progress(sent, size)
		}
	}
	source := upload.WithProgress(bytes.NewReader(content), report)
	if err := u.send(ctx, path, source, size); err != nil {
		return hint.With(fmt.Errorf("%s failed: %w", u.method, watchdog.CauseOr(ctx, err)),
			"--method stdin needs neither scp nor sftp")
	}
	return nil
}

// send starts the host's side of scp or sftp, and writes content to path through it.
func (u uploader) send(ctx context.Context, path string, content io.Reader, size int64) (err error) {
	var peer command
	if u.method == InstallBySCP {
		peer, err = u.route.start(ctx, bootstrap.Command{Argv: []string{"sh", "-c", `exec scp -t "$0"`, path}})
	} else {
		peer, err = u.route.subsystem(ctx, "sftp")
	}
	if err != nil {
		return err
	}
	return bootstrap.Talk(ctx, peer, func(toPeer io.WriteCloser) error {
		if u.method == InstallBySCP {
			return upload.SCP(peer, content, size)
		}
		return upload.SFTP(peer, toPeer, path, content)
	})
}
