package envtest

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	mathrand "math/rand/v2"
	"path"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/envs"
)

// patience is when a case that hangs is failed. It is far longer than any case needs.
const patience = 90 * time.Second

// A fixture is a test with a scope in an empty directory of its own.
type fixture struct {
	*testing.T
	ctx  context.Context
	env  envs.ExecutionEnv
	dir  string
	open func(*testing.T) envs.ExecutionEnv
	// beside, unless nil, gives a scope in the same directory on a machine that has a POSIX shell.
	beside func(dir string) envs.ExecutionEnv
}

func newFixture(
	t *testing.T, root envs.ExecutionEnv, open func(*testing.T) envs.ExecutionEnv,
	beside func(string) envs.ExecutionEnv,
) *fixture {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	dir := path.Join(root.Info().TempDir, "envtest-"+rand.Text()[:8])
	f := &fixture{T: t, ctx: ctx, env: root.Scope(dir), dir: dir, open: open, beside: beside}
	f.ok(root.Mkdir(ctx, dir, envs.MkdirOptions{}))
	t.Cleanup(func() {
		f.env.Close()
		if f.onWindows() {
			// A program that is just ending may still hold the directory, which is no fault of the case.
			_ = root.Remove(context.WithoutCancel(ctx), dir, envs.RemoveOptions{Recursive: true})
			return
		}
		remove := envs.Command{Argv: []string{"sh", "-c", `chmod -R u+rwx "$0"; rm -rf "$0"`, dir}, Dir: "/"}
		_, err := root.Exec(context.WithoutCancel(ctx), remove, envs.ExecOptions{})
		f.ok(err)
	})
	return f
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// fails checks err's kind, and that it is each of also.
func (f *fixture) fails(err error, kind envs.ErrorKind, also ...error) {
	f.Helper()
	if got := envs.KindOf(err); got != kind {
		f.Fatalf("got error %v of kind %q, want kind %q", err, string(got), string(kind))
	}
	for _, target := range append(also, kind) {
		if !errors.Is(err, target) {
			f.Fatalf("error %v is not %v", err, target)
		}
	}
}

func equal[T any](f *fixture, got, want T) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("got %.2000s, want %.2000s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func (f *fixture) contains(s, part string) {
	f.Helper()
	if !strings.Contains(s, part) {
		f.Fatalf("%q lacks %q", s, part)
	}
}

// errOf drops a call's result.
func errOf[T any](_ T, err error) error { return err }

func script(text string) envs.Command   { return envs.Command{Script: text} }
func argv(words ...string) envs.Command { return envs.Command{Argv: words} }

func (f *fixture) exec(cmd envs.Command, opts envs.ExecOptions) envs.Result {
	f.Helper()
	result, err := f.env.Exec(f.ctx, cmd, opts)
	f.ok(err)
	return result
}

// sh runs a script that must succeed, and returns its output without the last newline.
func (f *fixture) sh(text string) string {
	f.Helper()
	shell := f.env
	if f.beside != nil {
		shell = f.beside(f.dir)
		defer shell.Close()
	} else {
		f.skipOnWindows("the case needs a POSIX shell")
	}
	result, err := shell.Exec(f.ctx, script(text), envs.ExecOptions{})
	f.ok(err)
	if !result.OK() {
		f.Fatalf("%s: exit %d: %s", text, result.Code, result.Stderr)
	}
	return strings.TrimSuffix(string(result.Stdout), "\n")
}

func (f *fixture) write(path, content string) {
	f.Helper()
	f.ok(envs.WriteFile(f.ctx, f.env, path, []byte(content)))
}

func (f *fixture) read(path string) string {
	f.Helper()
	content, err := envs.ReadText(f.ctx, f.env, path)
	f.ok(err)
	return content
}

func (f *fixture) stat(path string) envs.FileInfo {
	f.Helper()
	info, err := f.env.Stat(f.ctx, path, envs.StatOptions{})
	f.ok(err)
	return info
}

func (f *fixture) perm(path string) fs.FileMode {
	f.Helper()
	return f.stat(path).Mode &^ fs.ModeType
}

func (f *fixture) exists(path string) bool {
	f.Helper()
	found, err := envs.Exists(f.ctx, f.env, path)
	f.ok(err)
	return found
}

func (f *fixture) names(dir string) []string {
	f.Helper()
	entries, err := envs.List(f.ctx, f.env, dir)
	f.ok(err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

func (f *fixture) isRoot() bool { return !f.onWindows() && f.stat(".").UID == 0 }

// start starts a script, and returns once it has printed its first line.
func (f *fixture) start(ctx context.Context, env envs.ExecutionEnv, text string) (envs.Process, string) {
	f.Helper()
	process, err := env.Start(ctx, script(text), envs.StartOptions{})
	f.ok(err)
	return process, f.line(process.Stdout())
}

// line reads one line, and no further.
func (f *fixture) line(r io.Reader) string {
	f.Helper()
	line, err := bufio.NewReader(oneByte{r}).ReadString('\n')
	f.ok(err)
	return strings.TrimRight(line, "\r\n")
}

type oneByte struct{ r io.Reader }

func (o oneByte) Read(p []byte) (int, error) { return o.r.Read(p[:1]) }

func (f *fixture) readAll(r io.Reader) string {
	f.Helper()
	content, err := io.ReadAll(r)
	f.ok(err)
	return string(content)
}

func (f *fixture) wait(process envs.Process) envs.Exit {
	f.Helper()
	exit, err := process.Wait()
	f.ok(err)
	return exit
}

// alive reports whether any of these processes runs. A zombie does not.
func (f *fixture) alive(pids string) bool {
	f.Helper()
	return f.sh(`for p in `+pids+`; do
		kill -0 $p 2>/dev/null || continue
		case $(cat /proc/$p/stat 2>/dev/null || ps -o stat= -p $p) in *") Z "* | Z* | "") ;; *) echo alive ;; esac
	done`) != ""
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for !holds() {
		select {
		case <-f.ctx.Done():
			f.Fatalf("never happened: %s", what)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// noise returns the same n bytes of every value each time.
func noise(n int) string {
	data := make([]byte, n)
	_, _ = mathrand.NewChaCha8([32]byte{}).Read(data) // never fails
	return string(data)
}

var errCaller = errors.New("the caller failed")

type readerFunc func([]byte) (int, error)

func (r readerFunc) Read(p []byte) (int, error) { return r(p) }

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

var (
	failingReader = readerFunc(func([]byte) (int, error) { return 0, errCaller })
	failingWriter = writerFunc(func([]byte) (int, error) { return 0, errCaller })
)
