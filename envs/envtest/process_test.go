//go:build unix

package envtest_test

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/testkit/expect"
)

var must = expect.NoError

// workerProcess starts cmd, which must run this binary, as a worker.
func workerProcess(t *testing.T, cmd *exec.Cmd) (envs.ExecutionEnv, *os.Process) {
	t.Helper()
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	syscall.ForkLock.RUnlock()
	must(t, err)
	near, far := os.NewFile(uintptr(pair[0]), "near"), os.NewFile(uintptr(pair[1]), "far")
	defer near.Close()
	cmd.Args = append(cmd.Args, proc.HelperPrefix+"serve")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + publicDir(t), "AWF_STATE_DIR=" + stateDir(t)}
	cmd.Stdin, cmd.Stdout = far, far
	cmd.Stderr = os.Stderr
	must(t, cmd.Start())
	far.Close()
	t.Cleanup(func() { _ = cmd.Wait() })
	link, err := net.FileConn(near)
	must(t, err)
	return testenv.Connect(t, link), cmd.Process
}

func publicDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "envtest") //nolint:usetesting // t.TempDir's parent is private.
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	return dir
}

// stateDir returns a directory that any user can make.
func stateDir(t *testing.T) string {
	parent := publicDir(t)
	must(t, os.Chmod(parent, 0o777))
	return parent + "/state"
}

func unprivileged(t *testing.T) *exec.Cmd {
	if os.Getuid() != 0 {
		return exec.Command(os.Args[0])
	}
	if testing.Short() {
		t.Skip("copying the test binary for another user is slow")
	}
	program := filepath.Join(publicDir(t), "worker")
	must(t, exec.Command("cp", os.Args[0], program).Run())
	cmd := exec.Command(program)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	return cmd
}

// mounted returns a scope in a directory of a worker that has its own mounts.
// There the directory is a file system of 1 MiB.
func mounted(t *testing.T) envs.ExecutionEnv {
	if err := exec.Command("unshare", "-rm", "true").Run(); err != nil {
		if os.Getenv("AWF_TEST_NO_SKIP") != "" {
			t.Fatalf("cannot make a mount namespace: %v", err)
		}
		t.Skip("cannot make a mount namespace")
	}
	dir := t.TempDir()
	env, _ := workerProcess(t, exec.Command("unshare", "-rm", "sh", "-c",
		`mount -t tmpfs -o size=1m small "$0" && AWF_STATE_DIR=$0/.state exec "$@"`, dir, os.Args[0]))
	return env.Scope(dir)
}

func sh(t *testing.T, env envs.ExecutionEnv, script string) string {
	t.Helper()
	result, err := env.Exec(t.Context(), envs.Command{Script: script}, envs.ExecOptions{})
	if err != nil || !result.OK() {
		t.Fatalf("%s: %v %s", script, err, result.Stderr)
	}
	return string(result.Stdout)
}

func TestFullDiskKeepsTheOldContent(t *testing.T) {
	t.Parallel()
	env := mounted(t)
	sh(t, env, "printf old >file; printf old >linked; ln linked twin")
	// The second fits as a draft, but not once more in the file itself.
	for path, size := range map[string]int{"file": 2 << 20, "linked": 600 << 10} {
		if err := envs.WriteFile(t.Context(), env, path, make([]byte, size)); envs.KindOf(err) != envs.ErrNoSpace {
			t.Errorf("%s: got %v, want no space", path, err)
		}
	}
	if got, want := sh(t, env, "ls -A; cat file linked"), "file\nlinked\ntwin\noldold"; got != want {
		t.Errorf("got %.50q, want %q", got, want)
	}
}

func TestWriteGoesThroughABindMount(t *testing.T) {
	t.Parallel()
	env := mounted(t)
	sh(t, env, "echo old >source; touch point; mount --bind source point")
	must(t, envs.WriteFile(t.Context(), env, "point", []byte("new")))
	if got, want := sh(t, env, "ls -A; cat source"), "point\nsource\nnew"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNextWriteSweepsWhatAKilledWorkerLeft(t *testing.T) {
	t.Parallel()
	doomed, process := workerProcess(t, exec.Command(os.Args[0]))
	here := testenv.Local(t)
	path := envs.Abs(here, "file")
	content, more := io.Pipe()
	failed := make(chan error)
	go func() { failed <- doomed.Write(t.Context(), path, content, envs.WriteOptions{}) }()
	for !strings.Contains(sh(t, here, "ls -A"), ".awf-") {
		time.Sleep(time.Millisecond)
	}
	must(t, process.Kill())
	<-doomed.Done()
	more.Close()
	if err := <-failed; envs.KindOf(err) != envs.ErrConnectionLost {
		t.Fatalf("got %v, want a lost connection", err)
	}
	_, _ = process.Wait()
	must(t, envs.WriteFile(t.Context(), here, path, nil))
	if got := sh(t, here, "ls -A"); got != "file\n" {
		t.Errorf("the directory holds %q", got)
	}
}

func TestCopyOntoAFullDisk(t *testing.T) {
	t.Parallel()
	source, env := testenv.Local(t), mounted(t)
	sh(t, source, "head -c 2000000 /dev/urandom >medium; head -c 20000000 /dev/zero >large; printf new >small")
	sh(t, env, "printf old >medium; printf old >large")
	report, err := envs.Copy(t.Context(), envs.Location{Env: source, Path: "."},
		envs.Location{Env: env, Path: "."}, envs.CopyOptions{})
	if envs.KindOf(err) != envs.ErrNoSpace || report.Failed != 2 {
		t.Errorf("got %+v, %v", report, err)
	}
	if got, want := sh(t, env, "ls -A; cat *"), "large\nmedium\nsmall\noldoldnew"; got != want {
		t.Errorf("got %.50q, want %q", got, want)
	}
}

func TestTaskThatFillsTheDisk(t *testing.T) {
	t.Parallel()
	env := mounted(t)
	run := func(script string) (envs.TaskSnapshot, error) {
		return envs.RunTask(t.Context(), env,
			envs.TaskSpec{Label: "x", Command: envs.Command{Script: script}}, time.Minute)
	}
	earlier, err := run("echo fine")
	must(t, err)
	if got, err := run("exec yes"); got.Outcome != envs.TaskFailed || !strings.Contains(got.Reason, "no space left") {
		t.Errorf("got %+v, %v", got.Task, err)
	}
	sh(t, env, "cat /dev/zero >filler; true")
	if _, err := run("true"); envs.KindOf(err) != envs.ErrNoSpace {
		t.Errorf("a start on a full disk: %v", err)
	}
	again, err := env.TaskOutput(t.Context(), earlier.ID, envs.TaskOutputOptions{})
	if left := sh(t, env, "ls .state/tasks/* | grep -c b_"); string(again.Output) != "fine\n" || left != "2\n" {
		t.Errorf("got %q, %v, and %s directories", again.Output, err, left)
	}
}
