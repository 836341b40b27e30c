package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/bootstrap"
	"github.com/awf/awf/transport/internal/upload"
	"github.com/awf/awf/transport/internal/watchdog"
)

// InstallMethod is a way to upload the worker.
type InstallMethod string

// The methods, in the order in which [Install] tries them.
const (
	InstallBySCP   InstallMethod = "scp"
	InstallBySFTP  InstallMethod = "sftp"
	InstallByStdin InstallMethod = "stdin"
)

// InstallOptions adjusts [Install].
type InstallOptions struct {
	// Method, unless empty, is the only one to try.
	Method InstallMethod
	// Progress, unless nil, follows each upload.
	Progress func(sent, total int64)
}

// Installation is the outcome of [Install].
type Installation struct {
	Path string
	// Method is empty if the worker was there already.
	Method InstallMethod
}

// Install puts the worker where [Dial] will find it.
func Install(ctx context.Context, target Target, workers Workers, opts Options, install InstallOptions) (done Installation, err error) {
	methods := []InstallMethod{InstallBySCP, InstallBySFTP, InstallByStdin}
	switch install.Method {
	case "":
	case InstallBySCP, InstallBySFTP, InstallByStdin:
		methods = []InstallMethod{install.Method}
	default:
		return done, hint.With(fmt.Errorf("unknown upload method %q", install.Method), "use scp, sftp or stdin")
	}
	err = onRoute(ctx, target, opts, func(r route, opts Options) (err error) {
		script := opts.bootstrap(r)
		script.Progress = install.Progress
		for _, method := range methods {
			var fill bootstrap.Filler
			if method != InstallByStdin {
				fill = uploader{r, method, install.Progress}.fill
			}
			var uploaded bool
			if done.Path, uploaded, err = bootstrap.Install(ctx, r.start, workers, script, fill); uploaded {
				done.Method = method
			}
			if _, tryNext := errors.AsType[*bootstrap.FillError](err); !tryNext || ctx.Err() != nil {
				break
			}
			opts.Log.Debug("an upload failed", "error", err)
		}
		return err
	})
	return done, err
}

// onRoute logs in for the time that fn takes.
func onRoute(ctx context.Context, target Target, opts Options, fn func(route, Options) error) error {
	opts = opts.withDefaults(target)
	r, err := reach(ctx, target, opts)
	if err == nil {
		defer r.close()
		err = fn(r, opts)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", target.Name(), err)
	}
	return nil
}

type uploader struct {
	route    route
	method   InstallMethod
	progress func(sent, total int64)
}

func (u uploader) fill(ctx context.Context, path string, content []byte) error {
	ctx, dog := watchdog.Start(ctx)
	defer dog.Stop()
	wait := watchdog.Wait{For: "the host to take more of the worker", Advice: "check the network, and the host's disk"}
	dog.Expect(wait, u.route.patience())
	source := &meter{Reader: bytes.NewReader(content), moved: func(sent int64) {
		dog.Expect(wait, 4*u.route.patience()) // a whole SSH window may be on its way
		if u.progress != nil {
			u.progress(sent, int64(len(content)))
		}
	}}
	if err := u.send(ctx, path, source, int64(len(content))); err != nil {
		return hint.With(fmt.Errorf("%s failed: %w", u.method, cmp.Or(context.Cause(ctx), err)), "--method stdin needs neither scp nor sftp")
	}
	return nil
}

func (u uploader) send(ctx context.Context, path string, content io.Reader, size int64) (err error) {
	var peer command
	if u.method == InstallBySCP {
		peer, err = u.route.start(ctx, []string{"sh", "-c", `exec scp -t "$0"`, path})
	} else {
		peer, err = u.route.subsystem(ctx, "sftp")
	}
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { peer.Close() })()
	var said []byte
	var stderr sync.WaitGroup
	stderr.Go(func() {
		said, _ = io.ReadAll(io.LimitReader(peer.Stderr(), 512))
		_, _ = io.Copy(io.Discard, peer.Stderr())
	})
	if u.method == InstallBySCP {
		err = upload.SCP(peer, content, size)
	} else {
		err = upload.SFTP(peer, inputOf{peer}, path, content)
	}
	bootstrap.Finish(peer)
	peer.Close()
	if stderr.Wait(); err != nil && len(said) > 0 {
		err = fmt.Errorf("%w; the host printed: %s", err, text.Escape(strings.TrimSpace(string(said))))
	}
	return err
}

// inputOf is a command whose Close only sends EOF.
type inputOf struct{ command }

func (i inputOf) Close() error { return i.CloseWrite() }

type meter struct {
	io.Reader
	total int64
	moved func(total int64)
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.total += int64(n)
	m.moved(m.total)
	return n, err
}
