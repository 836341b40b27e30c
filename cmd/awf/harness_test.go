//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/awf/awf/cmd/internal/helper"
	"github.com/awf/awf/internal/testkit/expect"
	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/workerstest"
	"github.com/awf/awf/internal/text"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 50 * time.Second

// TestMain puts this binary in PATH as awf, so that it runs under the race detector too.
// It is also there as awf-worker, which only -short uses.
func TestMain(m *testing.M) {
	testscript.Main(suite{m}, map[string]func(){
		"awf":        main,
		"awf-worker": func() { os.Exit(helper.Run(os.Args[1:])) },
		"forge":      forge,
	})
}

// useTestBinaryAsWorker makes the file that awf installs on a host a script that
// starts this binary. That needs no build, and is quick to upload.
func useTestBinaryAsWorker() error {
	worker, err := exec.LookPath("awf-worker")
	if err != nil {
		return err
	}
	script := "#!/bin/sh\nexec " + text.Quote(worker) + ` "$@"` + "\n"
	return os.WriteFile(workerstest.Path(), []byte(script), 0o700)
}

// enginePath is the file that --on installs as awf. It is a script that starts this binary.
func enginePath() string { return filepath.Join(filepath.Dir(workerstest.Path()), "engine") }

func writeEngine() error {
	awf, err := exec.LookPath("awf")
	if err != nil {
		return err
	}
	return os.WriteFile(enginePath(), []byte("#!/bin/sh\nexec "+text.Quote(awf)+` "$@"`+"\n"), 0o700)
}

type suite struct{ m *testing.M }

func (s suite) Run() int {
	cleanup, err := workerstest.Setup()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer cleanup()
	if err := writeEngine(); err != nil {
		panic(err)
	}
	if testing.Short() {
		if err := useTestBinaryAsWorker(); err != nil {
			panic(err)
		}
	}

	// Here this process finds held connections. Commands do not inherit it.
	if err := os.Setenv("AWF_STATE_DIR", filepath.Join(os.Getenv("XDG_CACHE_HOME"), "state")); err != nil {
		panic(err)
	}
	// Under nohup, awf would inherit an ignored HUP. A handler is not inherited.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	return s.m.Run()
}

// machine is a target, and the set-up of a user who can reach it.
type machine struct {
	target string
	// dir is where commands start there. It is on this machine's disk.
	dir string
	// host is nil for local.
	host *testhost.Host
	// env holds awf's variables.
	env []string
}

func localMachine(t *testing.T) *machine {
	home := resolvedTempDir(t)
	env := append(workerstest.Env(), "PATH="+os.Getenv("PATH"), "HOME="+home, "GORACE=atexit_sleep_ms=0")
	env = append(env, "AWF_ENGINE="+enginePath())
	return &machine{target: "local", dir: home, env: env}
}

// resolvedTempDir is t.TempDir with no symbolic link in its path, as commands will report it.
func resolvedTempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

func remoteMachine(t *testing.T, h *testhost.Host) *machine {
	m := localMachine(t)
	if _, err := exec.LookPath("ssh"); err == nil {
		m.env = append(m.env, "AWF_SSH_CONFIG="+h.ConfigFile)
	} else {
		// Without ssh no configuration is read, so the files go in their usual places.
		dotSSH := filepath.Join(m.dir, ".ssh")
		must(t, os.Mkdir(dotSSH, 0o700))
		must(t, os.Symlink(h.IdentityFile, filepath.Join(dotSSH, "id_ed25519")))
		must(t, os.Symlink(h.KnownHosts, filepath.Join(dotSSH, "known_hosts")))
	}
	m.target = h.Target()
	m.dir = h.Home
	m.host = h
	return m
}

// eachHost runs test against each kind of SSH server, with an empty home.
func eachHost(t *testing.T, test func(*testing.T, *machine)) {
	// Each server starts after t.Parallel, so that a test which is waiting its turn holds none.
	t.Run("inprocess", func(t *testing.T) {
		t.Parallel()
		test(t, remoteMachine(t, testhost.InProcess(t, testhost.Options{})))
	})
	t.Run("openssh", func(t *testing.T) {
		t.Parallel()
		test(t, remoteMachine(t, testhost.OpenSSH(t, testhost.Options{})))
	})
}

// eachMachine is eachHost, and local too.
func eachMachine(t *testing.T, test func(*testing.T, *machine)) {
	t.Run("local", func(t *testing.T) {
		t.Parallel()
		test(t, localMachine(t))
	})
	eachHost(t, test)
}

// process is one run of awf. Its output is collected unless Stdout is replaced.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr strings.Builder
}

func (m *machine) awf(t *testing.T, args ...string) *process { return m.command(t, "awf", args...) }

// script prepares "awf exec TARGET -c script".
func (m *machine) script(t *testing.T, script string) *process {
	return m.awf(t, "exec", m.target, "-c", script)
}

func (m *machine) command(t *testing.T, program string, args ...string) *process {
	ctx, cancel := context.WithTimeout(context.Background(), patience) // it may run in a clean-up
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, program, args...), t: t}
	p.Env = slices.Clone(m.env)
	p.Dir = m.dir
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	// With no terminal, awf cannot prompt whoever runs the tests.
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	must(p.t, p.Start())
	return p
}

// startPiped starts awf and returns its stdout.
func (p *process) startPiped() io.ReadCloser {
	p.t.Helper()
	p.Stdout = nil
	stdout, err := p.StdoutPipe()
	must(p.t, err)
	p.start()
	return stdout
}

func (p *process) signal(sig syscall.Signal) {
	p.t.Helper()
	must(p.t, p.Process.Signal(sig))
}

// exits runs awf to its end, checks the exit code and returns the output.
func (p *process) exits(code int) (stdout, stderr string) {
	p.t.Helper()
	if p.Process == nil {
		p.start()
	}
	err := p.Wait()
	if p.ProcessState.ExitCode() != code {
		p.t.Fatalf("%.200q: %v; want exit code %d\nstdout: %.500s\nstderr: %s",
			p.Args, err, code, &p.stdout, &p.stderr)
	}
	return p.stdout.String(), p.stderr.String()
}

// number waits for a command to write a line into a file, and returns its value.
func (m *machine) number(t *testing.T, name string) (n int) {
	t.Helper()
	eventually(t, name+" is written", func() bool {
		content, _ := os.ReadFile(filepath.Join(m.dir, name))
		line, whole := strings.CutSuffix(string(content), "\n")
		n, _ = strconv.Atoi(line)
		return whole
	})
	return n
}

func awaitGone(t *testing.T, pid int) {
	t.Helper()
	eventually(t, fmt.Sprint("process ", pid, " is gone"), func() bool {
		// An orphan stays a zombie in a container whose first process reaps nothing.
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) || strings.Contains(string(stat), ") Z ")
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

var must = expect.NoError
