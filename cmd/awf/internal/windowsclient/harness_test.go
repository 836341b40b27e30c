//go:build unix

// Package windowsclient tests awf.exe, under Wine, against a real OpenSSH server.
package windowsclient

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/wine"
	"github.com/awf/awf/internal/workerbin"
)

// patience bounds every command and wait, so that a hang fails one test.
const patience = 60 * time.Second

// client is a Windows user whose default key and known_hosts lead to host.
type client struct {
	*wine.Prefix
	host *testhost.Host
	// env is added to the variables of each command.
	env []string
}

func newClient(t *testing.T, w *wine.Prefix) client {
	t.Helper()
	c := client{Prefix: w, host: testhost.OpenSSH(t, testhost.Options{})}
	check(t, workerbin.Compile(t.Context(), ".", w.Path("C:/worker"), "test", runtime.GOOS, runtime.GOARCH))
	c.env = []string{`AWF_WORKER=C:\worker`}
	write(t, c.home(".ssh/id_ed25519"), read(t, c.host.IdentityFile))
	write(t, c.home(".ssh/known_hosts"), strings.ReplaceAll(read(t, c.host.KnownHosts), "\n", "\r\n"))
	w.Build(t, "cmd/awf")
	return c
}

func (c client) with(variables ...string) client {
	c.env = slices.Concat(c.env, variables)
	return c
}

// home returns where this machine keeps a file of the Windows profile.
func (c client) home(name string) string { return c.Path(wine.Home + "/" + name) }

// there returns the path of a file in the host's home.
func (c client) there(name string) string { return filepath.Join(c.host.Home, name) }

// command prepares awf.exe, with the host's target for each BOX in args.
func (c client) command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	args = slices.Clone(args)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, "BOX", c.host.Target())
	}
	cmd := c.Command(ctx, c.Build(t, "cmd/awf"), args...)
	cmd.Env = slices.Concat(cmd.Env, c.env)
	cmd.WaitDelay = time.Second
	return cmd
}

// job is a running awf.exe.
type job struct {
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr transcript
}

// start runs awf.exe until it ends, or the test does.
func (c client) start(t *testing.T, args ...string) *job {
	t.Helper()
	j := &job{cmd: c.command(t, args...)}
	j.cmd.Stdout = &j.stdout
	j.cmd.Stderr = &j.stderr
	var err error
	j.stdin, err = j.cmd.StdinPipe()
	check(t, err)
	check(t, j.cmd.Start())
	t.Cleanup(func() {
		_ = j.cmd.Wait() // The test has waited already, or its end has killed the program.
		if t.Failed() {
			t.Logf("awf %q printed %q and on stderr:\n%s", args, j.stdout.String(), j.stderr.String())
		}
	})
	return j
}

// finish ends the input, and checks the exit code.
func (j *job) finish(t *testing.T, code int) *job {
	t.Helper()
	j.stdin.Close()
	err := j.cmd.Wait()
	if j.cmd.ProcessState.ExitCode() != code {
		t.Fatalf("awf ended with %v, want exit code %d", err, code)
	}
	return j
}

// run runs awf.exe, which must succeed, and returns its stdout.
func (c client) run(t *testing.T, args ...string) string {
	t.Helper()
	return c.start(t, args...).finish(t, 0).stdout.String()
}

// transcript is output that can be read while it grows.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// await returns the first match of pattern, once there is one.
func (o *transcript) await(t *testing.T, pattern string) string {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	eventually(t, fmt.Sprintf("output that matches %q", pattern), func() bool { return wanted.MatchString(o.String()) })
	return wanted.FindString(o.String())
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func send(t *testing.T, w io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(w, text)
	check(t, err)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q lacks %q", got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
