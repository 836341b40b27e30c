package bootstrap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pkg/sftp"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/lazy"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/upload"
	"github.com/awf/awf/transport/internal/watchdog"
)

// errNoWindowsWorker reports a command that ended after cmd.exe's "host" report.
var errNoWindowsWorker = errors.New("the worker does not run")

var forSFTP = watchdog.Wait{For: "the host's SFTP server", Advice: ForUpload.Advice}

// The names of awf's files on a Windows host. A worker's holds its build and its CPU.
var (
	windowsWorkerName = lazy.Regexp(`^worker-([0-9a-f]{16})-(\w+)\.exe$`)
	uploadName        = lazy.Regexp(`^upload-[0-9a-f]{16}$`)
)

// windowsHost does from the client's side what bootstrap.sh does on other hosts.
type windowsHost struct {
	Options
	launch  Launcher
	workers Workers
	cpu     string // as PROCESSOR_ARCHITECTURE gives it
}

// asWindows returns the host of a dialogue that ended with err, if that host runs Windows and has
// started no worker.
func asWindows(launch Launcher, d *dialogue, err error) (windowsHost, bool) {
	if !errors.Is(err, errNoWindowsWorker) {
		return windowsHost{}, false
	}
	cpu := strings.TrimPrefix(d.uname, windowsSystem+" ")
	return windowsHost{Options: d.Options, launch: launch, workers: d.workers, cpu: cpu}, true
}

// start is the rest of [Start], after the worker has failed to run with cause.
func (h windowsHost) start(ctx context.Context, cause error) (*Conn, error) {
	worker, err := h.windowsWorker(h.workers.Build(), h.cpu)
	if err != nil {
		return nil, err
	}
	if h.Path != "" {
		return nil, hint.With(fmt.Errorf("%s: %w", worker, cause),
			"make one with awf worker build windows/amd64 and copy it there as an .exe, or leave out --worker-path")
	}
	if _, err := h.send(ctx, worker); err != nil {
		return nil, err
	}
	d, err := runScript(ctx, h.launch, h.workers, h.Options, h.startMode("serve")...)
	if err != nil {
		return nil, adviseOnBlocking(err)
	}
	return d.conn, nil
}

// install is the rest of [Install].
func (h windowsHost) install(ctx context.Context) (file string, uploaded bool, err error) {
	h.Path = ""
	worker, err := h.windowsWorker(h.workers.Build(), h.cpu)
	if err != nil {
		return "", false, err
	}
	if h.Windows.SFTP == nil {
		return "", false, &FillError{error: errOnlySFTP}
	}

	err = h.try(ctx, worker)
	if errors.Is(err, errNoWindowsWorker) {
		if uploaded, err = h.send(ctx, worker); err == nil {
			err = adviseOnBlocking(h.try(ctx, worker))
		}
	}
	if err != nil {
		return "", false, err
	}
	err = h.withSFTP(ctx, func(_ context.Context, client *sftp.Client) (err error) {
		file, err = absolute(client, worker)
		return err
	})
	return file, uploaded, err
}

var errOnlySFTP = unsupported("the host runs Windows, which takes the worker only by sftp", "leave out --method")

// manage is the rest of [Manage]. A worker counts as intact if it starts.
func (h windowsHost) manage(ctx context.Context, action Action) ([]Found, error) {
	dir, err := h.windowsDir()
	if err != nil {
		return nil, err
	}
	fullDir, names, err := h.list(ctx, dir)
	if err != nil {
		return nil, err
	}

	var found []Found
	for _, name := range names {
		parts := windowsWorkerName().FindStringSubmatch(name)
		if parts == nil {
			continue
		}
		err := h.try(ctx, path.Join(dir, name))
		if err != nil && !errors.Is(err, errNoWindowsWorker) {
			return nil, err
		}
		found = append(found, Found{
			Path:     path.Join(fullDir, name),
			Build:    parts[1],
			Platform: windowsSystem + "-" + parts[2],
			Intact:   err == nil,
		})
	}
	if action == List || len(names) == 0 {
		return found, nil
	}
	return found, h.remove(ctx, dir, names)
}

// list returns the full path of dir, and the names of the workers and uploads in it.
func (h windowsHost) list(ctx context.Context, dir string) (fullDir string, names []string, err error) {
	err = h.withSFTP(ctx, func(ctx context.Context, client *sftp.Client) error {
		entries, err := client.ReadDirContext(ctx, sftpPath(dir))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, entry := range entries {
			ours := windowsWorkerName().MatchString(entry.Name()) || uploadName().MatchString(entry.Name())
			if ours && len(names) < maxFound {
				names = append(names, entry.Name())
			}
		}
		slices.Sort(names)
		fullDir, err = absolute(client, dir)
		return err
	})
	return fullDir, names, err
}

// remove removes as many of the named files as it can, and dir too if it is awf's own and empty.
func (h windowsHost) remove(ctx context.Context, dir string, names []string) error {
	var kept []string
	err := h.withSFTP(ctx, func(ctx context.Context, client *sftp.Client) error {
		for _, name := range names {
			if upload.Remove(ctx, client, sftpPath(path.Join(dir, name))) != nil {
				kept = append(kept, name)
			}
		}
		if h.Dir == "" {
			_ = client.RemoveDirectory(dir)
		}
		return nil
	})
	if err == nil && len(kept) > 0 {
		return hint.With(fmt.Errorf("cannot remove from %s: %s", dir, strings.Join(kept, ", ")),
			"Windows keeps a program while it runs; end the connections to this host, as with awf disconnect")
	}
	return err
}

// try starts a worker and ends it. The error is errNoWindowsWorker if it does not run.
func (h windowsHost) try(ctx context.Context, worker string) error {
	h.Path = worker
	d, err := runScript(ctx, h.launch, h.workers, h.Options, h.startMode("")...)
	if err != nil {
		return err
	}
	defer d.conn.Close()

	// Closing a process that still runs may drop the login, which the next command needs.
	ctx, cancel := context.WithTimeout(ctx, h.WaitLimit)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = d.conn.Close() })
	defer stop()
	finish(d.conn.process)
	return nil
}

// send puts this build's worker at the given path, and reports whether that took an upload.
func (h windowsHost) send(ctx context.Context, worker string) (uploaded bool, err error) {
	content, err := h.load(ctx)
	if err != nil {
		return false, err
	}
	h.Log.Debug("uploading the worker by sftp", "platform", windowsSystem+" "+h.cpu, "bytes", len(content))
	progress := func(sent int64) {
		if h.Progress != nil {
			h.Progress(sent, int64(len(content)))
		}
	}
	file := sftpPath(worker)
	draft := path.Join(path.Dir(file), "upload-"+newMarker())
	err = h.withSFTP(ctx, func(ctx context.Context, client *sftp.Client) (err error) {
		uploaded, err = upload.Place(ctx, client, file, draft, content, progress)
		if err != nil {
			return hint.With(errors.New(text.Escape(err.Error())),
				"check the host's disk and its virus scanner, or name another directory with --remote-dir")
		}
		return nil
	})
	return uploaded, err
}

// load returns the worker for the host's CPU, unpacked.
func (h windowsHost) load(ctx context.Context) ([]byte, error) {
	if h.cpu != "AMD64" && h.cpu != "ARM64" {
		return nil, unsupported(fmt.Sprintf("the host's CPU, %q, is not supported", h.cpu),
			"awf needs 64-bit Windows, and a 64-bit SSH server on it")
	}
	gzipped, _, err := h.workers.Load(ctx, "windows", strings.ToLower(h.cpu))
	if err != nil {
		return nil, err
	}
	content, err := gunzip(gzipped)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(content, []byte("MZ")) {
		return nil, hint.With(errors.New("the host runs Windows, but the worker is not a Windows program"),
			"if AWF_WORKER is set, it must name an awf-worker built for that platform")
	}
	return content, nil
}

// withSFTP calls use with a client of the host's SFTP server, and gives up if that falls silent.
func (h windowsHost) withSFTP(ctx context.Context, use func(context.Context, *sftp.Client) error) error {
	if h.Windows.SFTP == nil {
		return errOnlySFTP
	}
	ctx, timer := watchdog.Start(ctx)
	defer timer.Stop()
	timer.Expect(forSFTP, h.WaitLimit)

	served := false
	peer, err := h.Windows.SFTP(ctx)
	if err == nil {
		fromPeer := upload.WithProgress(peer, func(int64) { timer.Expect(forSFTP, h.WaitLimit) })
		err = Talk(ctx, peer, func(toPeer io.WriteCloser) error {
			client, err := sftp.NewClientPipe(fromPeer, toPeer)
			if err != nil {
				return err
			}
			defer client.Close()
			served = true
			return use(ctx, client)
		})
	}
	switch {
	case err == nil:
		return nil
	case served || ctx.Err() != nil:
		return watchdog.CauseOr(ctx, err)
	}
	return hint.With(fmt.Errorf("the host runs Windows, and sftp failed: %w", err),
		"awf needs the server's sftp subsystem, and a shell profile that prints nothing; "+
			"or copy a worker there yourself, and name it with --worker-path")
}

// adviseOnBlocking adds a hint to err if it is about a verified worker that does not run.
func adviseOnBlocking(err error) error {
	if !errors.Is(err, errNoWindowsWorker) {
		return err
	}
	return hint.With(err, "a virus scanner or a policy such as AppLocker may block it, or the shell's profile may "+
		"leave the home directory; name a directory that allows programs, with its drive, in --remote-dir")
}

// sftpPath returns the name that a Windows SFTP server has for file.
func sftpPath(file string) string {
	if text.HasDrive(file) {
		return "/" + file
	}
	return file
}

// absolute returns the path of file from its drive.
func absolute(client *sftp.Client, file string) (string, error) {
	full, err := client.RealPath(sftpPath(file))
	return strings.TrimPrefix(full, "/"), err
}
