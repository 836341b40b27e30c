//go:build unix

package bootstrap

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/testkit/testhost"
)

// These tests need no Wine: a script plays cmd.exe, and another the worker. Package transport has
// the tests with real ones.
const (
	fakeCmd = `#!/bin/sh
[ "$1 $2" = "/d /c" ] || exit 9
eval "$(printf %s "$3" | sed 's/%PROCESSOR_ARCHITECTURE%/AMD64/g; s/&rem .*//; s/&/; sh /; s,\\,/,g')"
`
	fakeWorker     = "MZ=\necho \"$2 ready\"\necho \"$1 hello\"\nexec cat\n"
	fakeWorkerName = "worker-0123456789abcdef-AMD64.exe"
)

// textWorkers supplies its own text as the worker for Windows.
type textWorkers string

func (textWorkers) Build() string { return "0123456789abcdef" }

func (w textWorkers) Load(_ context.Context, goos, goarch string) ([]byte, [sha256.Size]byte, error) {
	if goos != "windows" || goarch != "amd64" {
		return nil, [sha256.Size]byte{}, errors.New("no worker for " + goos + "/" + goarch)
	}
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	_, _ = io.WriteString(z, string(w))
	err := z.Close()
	return packed.Bytes(), sha256.Sum256([]byte(w)), err
}

// fakeWindows is a host that runs only the part of a command that is meant for cmd.exe.
type fakeWindows struct {
	*host
	launch    Launcher
	transfers atomic.Int64
}

func newFakeWindows(t *testing.T) *fakeWindows {
	w := &fakeWindows{host: newHost(t)}
	must(t, os.WriteFile(w.root+"/bin/cmd", []byte(fakeCmd), 0o700))
	w.path = w.root + "/bin:" + w.path
	w.workers = textWorkers(fakeWorker)
	w.opts.Windows.SFTP = w.startSFTP
	w.launch = func(_ context.Context, cmd Command) (Process, error) {
		w.launches.Add(1)
		return w.start("sh", w.root+"/bin/cmd", "/d", "/c", cmd.Windows)
	}
	return w
}

func (w *fakeWindows) startSFTP(context.Context) (Process, error) {
	w.transfers.Add(1)
	requests, stdin := io.Pipe()
	stdout, replies := io.Pipe()
	streams := struct {
		io.Reader
		io.WriteCloser
	}{requests, replies}
	server, err := sftp.NewServer(streams, sftp.WithServerWorkingDirectory(w.home))
	if err != nil {
		return nil, err
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		_ = server.Serve()
		replies.Close()
	})
	kill := func() {
		stdin.Close()
		stdout.Close()
		serving.Wait()
	}
	return &process{Reader: stdout, stdin: stdin, stderr: strings.NewReader(""), sent: &w.sent, kill: kill}, nil
}

func (w *fakeWindows) contact() error {
	conn, err := Start(w.t.Context(), w.launch, w.workers, w.opts)
	if err != nil {
		return err
	}
	defer conn.Close()
	if hello, err := bufio.NewReader(conn).ReadString('\n'); hello != "serve hello\n" || !conn.OnWindows() {
		return errors.Join(errors.New("the worker said "+hello), err)
	}
	return nil
}

// wantContact makes a contact that must take the given numbers of commands and of SFTP sessions.
func (w *fakeWindows) wantContact(launches, transfers int64) {
	w.t.Helper()
	must(w.t, w.contact())
	if l, s := w.launches.Swap(0), w.transfers.Swap(0); l != launches || s != transfers {
		w.t.Errorf("took %d commands and %d SFTP sessions, want %d and %d", l, s, launches, transfers)
	}
}

// wantFiles checks what lies below the home directory.
func (w *fakeWindows) wantFiles(want ...string) {
	w.t.Helper()
	var got []string
	must(w.t, filepath.WalkDir(w.home, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, strings.TrimPrefix(path, w.home+"/"))
		}
		return err
	}))
	if !slices.Equal(got, want) {
		w.t.Errorf("the home directory holds %q, want %q", got, want)
	}
}

func TestWindowsInstallsOnceAndRepairs(t *testing.T) {
	w := newFakeWindows(t)
	w.opts.Args = []string{"serve-resumable"}
	w.wantContact(2, 1)
	w.wantContact(1, 0)

	worker := filepath.Join(w.cache(), fakeWorkerName)
	for _, damaged := range []string{"", strings.Repeat("#", len(fakeWorker))} {
		must(t, os.WriteFile(worker, []byte(damaged), 0o600))
		held, err := os.Open(worker)
		must(t, err)
		w.wantContact(2, 1)
		if got, _ := io.ReadAll(held); string(got) != damaged {
			t.Error("the worker was written over")
		}
		held.Close()
	}
	w.wantFiles(".cache/awf/" + fakeWorkerName)
}

func TestWindowsConcurrentFirstContacts(t *testing.T) {
	w := newFakeWindows(t)
	var contacts errgroup.Group
	for range 8 {
		contacts.Go(w.contact)
	}
	must(t, contacts.Wait())
	w.wantFiles(".cache/awf/" + fakeWorkerName)
}

func TestWindowsChosenPlaces(t *testing.T) {
	w := newFakeWindows(t)
	w.opts.Dir = `~\tools\é`
	w.wantContact(2, 1)
	w.wantFiles("tools/é/" + fakeWorkerName)

	must(t, os.Rename(w.home+"/tools/é/"+fakeWorkerName, w.home+"/mine.exe"))
	w.opts.Path = "mine.exe"
	w.wantContact(1, 0)
}

func TestWindowsPaths(t *testing.T) {
	for given, want := range map[string]string{
		`c:\Tools\awf\`: "C:/Tools/awf", "C:": "C:/", "~": ".", "~/a/../b": "b", `D:\PROGRA~1`: "D:/PROGRA~1",
		"a b": "", "a&b": "", "%TEMP%": "", "$x": "", "it's": "", "/opt": "", `\\server\share`: "", "C:x": "", "-x": "",
	} {
		got, err := windowsPath(given, "--flag")
		if got != want || errors.Is(err, errors.ErrUnsupported) != (want == "") {
			t.Errorf("%q gives %q, %v; want %q", given, got, err, want)
		}
	}
}

func TestWindowsFailuresLeaveNothing(t *testing.T) {
	noSFTP := func(context.Context) (Process, error) { return nil, errors.ErrUnsupported }
	for _, tt := range []struct {
		want        string
		unsupported bool
		spoil       func(*fakeWindows)
	}{
		{want: "--sudo", unsupported: true, spoil: func(w *fakeWindows) { w.opts.Windows.Sudo = true }},
		{want: "--remote-dir", unsupported: true, spoil: func(w *fakeWindows) { w.opts.Dir = "a&touch b" }},
		{want: "--worker-path", unsupported: true, spoil: func(w *fakeWindows) { w.opts.Path = "a b.exe" }},
		{want: "sftp subsystem", unsupported: true, spoil: func(w *fakeWindows) { w.opts.Windows.SFTP = noSFTP }},
		{want: "awf worker build", spoil: func(w *fakeWindows) { w.opts.Path = "missing.exe" }},
		{want: "AWF_WORKER", spoil: func(w *fakeWindows) { w.workers = textWorkers("\x7fELF") }},
		{want: "cannot make", spoil: func(w *fakeWindows) { w.opts.Dir = "../bin/cmd/below" }},
	} {
		w := newFakeWindows(t)
		tt.spoil(w)
		err := w.contact()
		if err == nil || !strings.Contains(err.Error()+hint.Of(err), tt.want) || hint.Of(err) == "" {
			t.Errorf("got %v (%s), want a hint and %q", err, hint.Of(err), tt.want)
		}
		if errors.Is(err, errors.ErrUnsupported) != tt.unsupported {
			t.Errorf("%v: want unsupported to be %v", err, tt.unsupported)
		}
		w.wantFiles()
	}
}

func TestWindowsSudoStartsNoInstalledWorker(t *testing.T) {
	w := newFakeWindows(t)
	w.wantContact(2, 1)
	w.opts.Windows.Sudo = true
	if err := w.contact(); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, want unsupported", err)
	}
}

func TestWindowsBlockedWorkerIsSentOnce(t *testing.T) {
	w := newFakeWindows(t)
	blocked := "MZ=\necho blocked by policy >&2\n#" + strings.Repeat("-", 100_000)
	w.workers = textWorkers(blocked)
	for range 2 {
		err := w.contact()
		namesCause := err != nil && strings.Contains(err.Error(), "blocked by policy")
		if !namesCause || !strings.Contains(hint.Of(err), "AppLocker") {
			t.Errorf("got %v (%s)", err, hint.Of(err))
		}
	}
	if sent := w.sent.Load(); sent >= 2*int64(len(blocked)) {
		t.Errorf("sent %d bytes", sent)
	}
}

func TestWindowsSilentSFTPTimesOut(t *testing.T) {
	w := newFakeWindows(t)
	host := windowsHost{Options: Options{WaitLimit: 50 * time.Millisecond}, workers: w.workers, cpu: "AMD64"}
	host.Options = host.withDefaults()
	host.Windows.SFTP = func(context.Context) (Process, error) { return w.start("sleep", "600") }
	if _, err := host.send(t.Context(), "worker.exe"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestWindowsManage(t *testing.T) {
	w := newFakeWindows(t)
	for _, wantUpload := range []bool{true, false} {
		path, uploaded, err := Install(t.Context(), w.launch, w.workers, w.opts, nil)
		if err != nil || uploaded != wantUpload || !strings.HasSuffix(path, "/.cache/awf/"+fakeWorkerName) {
			t.Fatalf("installed %q, uploaded %v: %v", path, uploaded, err)
		}
	}
	for _, name := range []string{"worker-ffffffffffffffff-ARM64.exe", "upload-0000000000000000", "notes.txt"} {
		must(t, os.WriteFile(filepath.Join(w.cache(), name), nil, 0o600))
	}

	for _, action := range []Action{List, Remove} {
		found, err := Manage(t.Context(), w.launch, w.workers, w.opts, action)
		for i := range found {
			found[i].Path = filepath.Base(found[i].Path)
		}
		want := []Found{
			{Path: fakeWorkerName, Build: "0123456789abcdef", Platform: "Windows-AMD64", Intact: true},
			{Path: "worker-ffffffffffffffff-ARM64.exe", Build: "ffffffffffffffff", Platform: "Windows-ARM64"},
		}
		if err != nil || !slices.Equal(found, want) {
			t.Errorf("%s found %v: %v", action, found, err)
		}
	}
	w.wantFiles(".cache/awf/notes.txt")
}

func TestPowerShellRunsOnlyTheWindowsCommand(t *testing.T) {
	pwsh := testhost.PowerShell(t)
	w := newFakeWindows(t)
	must(t, w.contact())
	w.launch = func(_ context.Context, cmd Command) (Process, error) {
		w.launches.Add(1)
		// Unlike on Windows, PowerShell has an exec here.
		return w.start(pwsh[0], append(pwsh[1:], "-NoProfile", "-c", "Remove-Item function:exec; "+cmd.Line())...)
	}
	w.launches.Store(0)
	w.transfers.Store(0)
	for _, expected := range []bool{true, false} {
		w.opts.Windows.Expected = expected
		w.wantContact(1, 0)
	}

	w.opts.Dir = "a'; touch b; '\u2019; touch c; \u2019\\'\"$(touch d)"
	if err := w.contact(); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, want unsupported", err)
	}
	w.wantFiles(".cache/awf/" + fakeWorkerName)
}

func TestWindowsServerWithPOSIXShell(t *testing.T) {
	h := newHost(t)
	h.opts.Windows.Expected = true
	must(t, os.WriteFile(h.root+"/bin/cmd", []byte("#!/bin/sh\ntouch \"$HOME/ran\"\n"), 0o700))
	h.path = h.root + "/bin:" + h.path
	h.wantInstall(h.cache())
	if _, err := os.Stat(h.home + "/ran"); err == nil {
		t.Error("the shell ran cmd")
	}
}

func TestPOSIXShellsShowNothingOfTheWindowsCommand(t *testing.T) {
	for _, shell := range []string{"sh", "bash", "zsh", "fish", "tcsh"} {
		t.Run(shell, func(t *testing.T) {
			h := newHost(t)
			h.shell = testhost.Need(t, shell)
			h.opts.Path = "new/tools/cut"
			if err := h.contact(); err == nil || strings.Contains(err.Error(), "the host printed") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestLineFitsCmd(t *testing.T) {
	const limit, roomForPaths = 8191, 1000
	opts := Options{Args: []string{"serve-resumable"}}
	marker := newMarker()
	argv, err := command(marker, marker, "", opts.startMode("quick"))
	must(t, err)
	line := Command{Argv: argv, Windows: opts.windowsCommand(marker, marker, true)}.Line()
	if len(line) > limit-roomForPaths {
		t.Errorf("the line has %d bytes, and cmd.exe takes %d", len(line), limit)
	}
}
