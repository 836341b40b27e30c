//go:build unix

package bootstrap

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/workerstest"
	"github.com/awf/awf/internal/workerbin"
)

var realWorkers Workers

func TestMain(m *testing.M) {
	cleanup, err := workerstest.Setup()
	if err != nil {
		log.Fatal(err)
	}
	if realWorkers, err = workerbin.NewCatalog(nil).Supplier(workerbin.Options{}); err != nil {
		log.Fatal(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		cleanup()
		os.Exit(code)
	}))
}

// host runs commands as sshd would, through a login shell, in a scratch root.
type host struct {
	t       *testing.T
	root    string
	home    string
	path    string
	shell   string
	profile string // runs before the command, as a start-up file does
	workers Workers
	opts    Options
	sent    atomic.Int64
	// launches counts the commands that were started, each of which takes an SSH session.
	launches atomic.Int64
}

func newHost(t *testing.T) *host {
	root := t.TempDir()
	h := &host{t: t, root: root, home: root + "/home", path: os.Getenv("PATH"), shell: "sh", workers: realWorkers}
	for _, dir := range []string{"home", "tmp", "var-tmp", "shm", "bin"} {
		must(t, os.Mkdir(filepath.Join(root, dir), 0o700))
	}
	return h
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// replace puts a script in place of one of the host's programs. In it, $real is
// the program.
func (h *host) replace(program, script string) {
	script = "#!/bin/sh\nreal=" + testhost.Need(h.t, program) + "\n" + script + "\n"
	must(h.t, os.WriteFile(filepath.Join(h.root, "bin", program), []byte(script), 0o700))
	h.path = h.root + "/bin:" + h.path
}

func (h *host) launch(_ context.Context, command Command) (Process, error) {
	h.launches.Add(1)
	if argv := command.Argv; argv != nil {
		argv[2] = strings.Replace(argv[2], "/var/tmp /dev/shm", h.root+"/var-tmp "+h.root+"/shm", 1)
	}
	return h.start(h.shell, "-c", h.profile+command.Line())
}

// start runs a program in the host's environment, and in its home if it has one.
func (h *host) start(program string, args ...string) (Process, error) {
	cmd := exec.CommandContext(context.Background(), program, args...)
	if _, err := os.Stat(h.home); err == nil {
		cmd.Dir = h.home
	}
	cmd.Env = []string{"HOME=" + h.home, "TMPDIR=" + h.root + "/tmp", "PATH=" + h.path}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, errIn := cmd.StdinPipe()
	stdout, errOut := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	if err := errors.Join(errIn, errOut, errErr, cmd.Start()); err != nil {
		return nil, err
	}
	kill := sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	return &process{Reader: stdout, stdin: stdin, stderr: stderr, sent: &h.sent, kill: kill}, nil
}

type process struct {
	io.Reader
	stdin  io.WriteCloser
	stderr io.Reader
	sent   *atomic.Int64
	kill   func()
}

func (p *process) Write(b []byte) (int, error) {
	p.sent.Add(int64(len(b)))
	return p.stdin.Write(b)
}

func (p *process) Stderr() io.Reader  { return p.stderr }
func (p *process) CloseWrite() error  { return p.stdin.Close() }
func (p *process) Wait() (int, error) { return 0, p.Close() }

func (p *process) Abandon() { p.kill() }

func (p *process) Close() error {
	p.kill()
	return nil
}

// contact starts the worker and reads its first byte.
func (h *host) contact() error {
	conn, err := Start(h.t.Context(), h.launch, h.workers, h.opts)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	return err
}

// wantInstall makes two contacts, of which only the first may upload, and returns
// the one file that dir must then hold.
func (h *host) wantInstall(dir string) string {
	h.t.Helper()
	workerstest.Need(h.t)
	for _, uploads := range []bool{true, false} {
		h.sent.Store(0)
		must(h.t, h.contact())
		if sent := h.sent.Load(); (sent > 0) != uploads {
			h.t.Fatalf("sent %d bytes; want an upload: %v", sent, uploads)
		}
	}
	return h.onlyWorker(dir)
}

func (h *host) onlyWorker(dir string) string {
	h.t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != 1 {
		h.t.Fatalf("%s holds %v (%v), want one worker", dir, entries, err)
	}
	path := filepath.Join(dir, entries[0].Name())
	got, err := os.ReadFile(path)
	must(h.t, err)
	want, err := os.ReadFile(workerstest.Path())
	must(h.t, err)
	if !bytes.Equal(got, want) {
		h.t.Fatalf("%s is not the worker", path)
	}
	return path
}

// wantFailure makes a contact whose error, with its hint, must hold every part.
func (h *host) wantFailure(parts ...string) {
	h.t.Helper()
	err := h.contact()
	if err == nil || strings.ContainsAny(err.Error(), "\n\x1b") {
		h.t.Fatalf("got %q, want an error of one clean line", err)
	}
	for _, part := range parts {
		if got := err.Error() + "\n" + hint.Of(err); !strings.Contains(got, part) {
			h.t.Errorf("%q is missing from: %s", part, got)
		}
	}
}
