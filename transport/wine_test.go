//go:build unix

package transport_test

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/wine"
	"github.com/awf/awf/internal/workerbin"
	"github.com/awf/awf/transport"
)

// windowsHost is a stand-in for Windows, and the way to reach it.
type windowsHost struct {
	*testhost.Host
	prefix  *wine.Prefix
	target  transport.Target
	workers transport.Workers
	opts    transport.Options
}

func TestBootstrapUnderWine(t *testing.T) {
	wine.Run(t, func(t *testing.T, w *wine.Prefix) {
		t.Setenv("AWF_WORKER", w.Worker(t))
		t.Setenv("XDG_CACHE_HOME", t.TempDir())
		workers, err := workerbin.NewCatalog(nil).Supplier(workerbin.Options{})
		check(t, err)
		newHost := func(t *testing.T, server wine.HostOptions) *windowsHost {
			h := w.Host(t, server)
			check(t, os.RemoveAll(h.Home+"/.cache"))
			target, err := transport.ParseTarget(h.Target())
			check(t, err)
			opts := transport.Options{
				ConfigFile: h.ConfigFile, Identities: []string{h.IdentityFile}, SSHOptions: h.SSHOptions(),
			}
			return &windowsHost{Host: h, prefix: w, target: target, workers: workers, opts: opts}
		}

		t.Run("banner", func(t *testing.T) { newHost(t, wine.HostOptions{}).checkInstall(t) })
		t.Run("other server", func(t *testing.T) {
			newHost(t, wine.HostOptions{Banner: "SSH-2.0-Other"}).checkInstall(t)
		})
		t.Run("system ssh and a drive", func(t *testing.T) {
			testhost.Need(t, "ssh")
			h := newHost(t, wine.HostOptions{})
			h.opts.SSH = transport.ClientOpenSSH
			h.opts.RemoteDir = `c:\tools\é`
			h.checkInstall(t)
		})
		t.Run("worker commands", func(t *testing.T) { newHost(t, wine.HostOptions{}).checkManaging(t) })
		t.Run("refusals", func(t *testing.T) { newHost(t, wine.HostOptions{NoSFTP: true}).checkRefusals(t) })
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contact starts the worker, and reads its first byte.
func (h *windowsHost) contact(t *testing.T, opts transport.Options) error {
	stream, err := transport.DialResumable(t.Context(), h.target, h.workers, opts, time.Minute)
	if err != nil {
		return err
	}
	defer stream.Close()
	_, err = stream.Read(make([]byte, 1))
	return err
}

func (h *windowsHost) checkInstall(t *testing.T) {
	for _, want := range []int{3, 1} {
		before := h.Sessions()
		check(t, h.contact(t, h.opts))
		if got := h.Sessions() - before; got != want {
			t.Errorf("took %d SSH sessions, want %d", got, want)
		}
	}
}

func (h *windowsHost) checkManaging(t *testing.T) {
	path := wine.Home + "/.cache/awf/worker-" + h.workers.Build() + "-AMD64.exe"
	done, err := transport.Install(t.Context(), h.target, h.workers, h.opts, transport.InstallOptions{})
	if err != nil || done != (transport.Installation{Path: path, Method: transport.InstallBySFTP}) {
		t.Fatalf("installed %+v: %v", done, err)
	}
	check(t, os.Truncate(h.prefix.Path(path), 100_000))
	check(t, h.contact(t, h.opts))

	removed, err := transport.Uninstall(t.Context(), h.target, h.workers, h.opts, transport.UninstallOptions{})
	want := transport.InstalledWorker{
		Path: path, Build: h.workers.Build(), Platform: "Windows-AMD64", Current: true, Intact: true,
	}
	if err != nil || !slices.Equal(removed, []transport.InstalledWorker{want}) {
		t.Errorf("removed %+v: %v", removed, err)
	}
	if _, err := os.Stat(h.Home + "/.cache/awf"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the directory is still there: %v", err)
	}
}

func (h *windowsHost) checkRefusals(t *testing.T) {
	before, err := os.ReadDir(h.Home)
	check(t, err)
	sudo, spaced := h.opts, h.opts
	sudo.Sudo = true
	spaced.RemoteDir = "my tools"
	_, scpErr := transport.Install(t.Context(), h.target, h.workers, h.opts,
		transport.InstallOptions{Method: transport.InstallBySCP})
	for name, err := range map[string]error{
		"no sftp": h.contact(t, h.opts), "sudo": h.contact(t, sudo), "space": h.contact(t, spaced), "scp": scpErr,
	} {
		if !errors.Is(err, errors.ErrUnsupported) || hint.Of(err) == "" {
			t.Errorf("%s: got %v, want unsupported and a hint", name, err)
		}
	}
	if after, _ := os.ReadDir(h.Home); len(after) != len(before) {
		t.Errorf("the profile holds %v, and held %v", after, before)
	}

	given := h.opts
	given.WorkerPath = h.prefix.Build(t, "cmd/awf-worker")
	check(t, h.contact(t, given))
}
