//go:build unix

package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/cmd/awf/internal/held"
	"github.com/awf/awf/cmd/awf/internal/heldview"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/envtest"
	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/transport"
)

// holding ends, with the test, the connections that m comes to hold.
func (m *machine) holding(t *testing.T) *machine {
	t.Cleanup(func() {
		for _, c := range m.held(t) {
			m.awf(t, "disconnect", c.Target).exits(0)
			if c.PID != nil {
				defer awaitGone(t, *c.PID)
			}
		}
	})
	return m
}

func (m *machine) held(t *testing.T) (connections []heldview.Report) {
	t.Helper()
	stdout, _ := m.awf(t, "connections", "--json").exits(0)
	for line := range strings.Lines(stdout) {
		var c heldview.Report
		must(t, json.Unmarshal([]byte(line), &c))
		connections = append(connections, c)
	}
	return connections
}

func wantLogins(t *testing.T, h *testhost.Host, want int) {
	t.Helper()
	if got := h.Logins(); got != want {
		t.Fatalf("%d logins, want %d", got, want)
	}
}

func TestConformanceThroughAHeldConnection(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	m.env = append(m.env, "AWF_STATE_DIR="+os.Getenv("AWF_STATE_DIR"))
	m.holding(t).awf(t, "connect", m.target).exits(0)
	envtest.Run(t, func(t *testing.T) envs.ExecutionEnv {
		env, err := new(held.Broker).Open(t.Context(),
			held.Request{Target: m.target, Options: transport.Options{ConfigFile: m.host.ConfigFile}})
		must(t, err)
		return env
	})
}

func TestHeldConnection(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		// Its output is read to the end, so a holder that kept a stream would hang this.
		must(t, os.Mkdir(m.dir+"/sub", 0o700))
		extra, inherited, err := os.Pipe()
		must(t, err)
		defer extra.Close()
		connect := m.holding(t).awf(t, "connect", m.target+"/~/sub")
		connect.ExtraFiles = []*os.File{inherited}
		connect.exits(0)
		inherited.Close()
		_, err = io.ReadAll(extra)
		must(t, err)
		if stdout, _ := m.script(t, "pwd").exits(0); stdout != m.dir+"\n" {
			t.Errorf("ran in %s", stdout)
		}

		victim := m.script(t, "echo $$ >victim; sleep 100").start()
		bystander := m.script(t, "echo $$ >bystander; until [ -e go ]; do sleep 0.05; done; exit 7").start()
		pid := m.number(t, "victim")
		m.number(t, "bystander")
		victim.signal(syscall.SIGKILL)
		victim.exits(-1)
		awaitGone(t, pid)
		m.put(t, "go", "")
		bystander.exits(7)
		wantLogins(t, m.host, 1)

		m.awf(t, "exec", m.target, "-o", "ConnectTimeout=40", "--", "true").exits(0)
		wantLogins(t, m.host, 2) // other flags may lead elsewhere

		running := m.script(t, "echo $$ >running; sleep 100").start()
		pid = m.number(t, "running")
		holder := *m.held(t)[0].PID
		m.awf(t, "disconnect", m.target).exits(0)
		running.exits(255)
		awaitGone(t, pid)
		awaitGone(t, holder)
		m.script(t, "true").exits(0)
		if left := m.held(t); len(left) > 0 {
			t.Errorf("still held: %+v", left)
		}
	})
}

func TestDeadHolderOrLinkIsReplacedWithoutAWord(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{}).holding(t)
	m.awf(t, "connect", m.target, "--resume", "0").exits(0) // Its successors inherit that.
	for i, kill := range []func(pid int){
		func(pid int) { must(t, syscall.Kill(pid, syscall.SIGKILL)) },
		func(int) { m.host.Cut() },
	} {
		pid := *m.held(t)[0].PID
		kill(pid)
		awaitGone(t, pid)
		if state := m.held(t)[0].State; state != "lost" {
			t.Errorf("the state is %s", state)
		}
		for range 2 {
			if _, stderr := m.script(t, "true").exits(0); stderr != "" {
				t.Errorf("said %s", stderr)
			}
		}
		wantLogins(t, m.host, 2+i)
	}
}

func TestIdleConnectionEnds(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{}).holding(t)
	m.awf(t, "connect", m.target).exits(0)
	pid := *m.held(t)[0].PID
	busy := m.script(t, "echo $$ >pid; until [ -e go ]; do sleep 0.05; done; sleep 0.3").start()
	m.number(t, "pid")
	m.awf(t, "connect", m.target, "--idle", "20ms").exits(0)
	m.put(t, "go", "")
	busy.exits(0)
	awaitGone(t, pid)
	if left := m.held(t); len(left) > 0 {
		t.Errorf("still held: %+v", left)
	}
}

func TestPersistSharesOneLogin(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{}).holding(t)
	m.env = append(m.env, "AWF_PERSIST=10m")
	var racers []*process
	for range 6 {
		racers = append(racers, m.script(t, "exit 3").start())
	}
	for _, p := range racers {
		p.exits(3)
	}
	wantLogins(t, m.host, 1)

	_, stderr := m.awf(t, "exec", "ssh://127.0.0.1:1", "-o", "Port=1", "--", "true").exits(255)
	wantAll(t, stderr, "refused", "hint:")
	p := m.script(t, "true")
	p.Env = append(p.Env, "AWF_PERSIST=yes")
	_, stderr = p.exits(255)
	wantAll(t, stderr, "AWF_PERSIST", "10m")
}

func TestAnotherUserCannotUseAHeldConnection(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	state := testhost.ShortDir(t)
	m.env = append(m.env, "AWF_STATE_DIR="+state)
	m.holding(t).awf(t, "connect", m.target).exits(0)
	sockets, _ := filepath.Glob(state + "/connections/*/*.sock")
	if info, err := os.Stat(filepath.Dir(sockets[0])); err != nil || info.Mode().Perm() != 0o700 {
		t.Fatalf("the socket's directory: %v, %v", info, err)
	}
	if os.Geteuid() != 0 {
		return // only root can be another user
	}
	m.command(t, "chmod", "-R", "a+rwx", state).exits(0)
	const client = `use IO::Socket::UNIX; $SIG{PIPE} = "IGNORE"; $s = IO::Socket::UNIX->new($ARGV[0]) or die $!; ` +
		`print $s qq({"purpose":"look"}\n); print <$s>`
	for uid, answered := range map[uint32]bool{0: true, 65534: false} {
		p := m.command(t, testhost.Need(t, "perl"), "-e", client, sockets[0])
		p.Dir, p.SysProcAttr.Credential = "/", &syscall.Credential{Uid: uid, Gid: uid}
		if stdout, _ := p.exits(0); (stdout != "") != answered {
			t.Errorf("user %d was told %q", uid, stdout)
		}
	}
}

func TestListsShareTheLoginToAJumpHost(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{}).holding(t)
	config, err := os.ReadFile(m.host.ConfigFile)
	must(t, err)
	behind := "Host inner*\nProxyJump " + m.host.Alias + "\n" + strings.Replace(string(config), "Host ",
		"Host inner* ", 1)
	must(t, os.WriteFile(m.host.ConfigFile, []byte(behind), 0o600))
	m.awf(t, "exec", "inner[1-3]", "--", "true").exits(0)
	wantLogins(t, m.host, 1+3)
	m.awf(t, "connect", "inner[1-3]").exits(0)
	m.awf(t, "exec", "inner[1-3]", "--", "true").exits(0)
	wantLogins(t, m.host, 2*(1+3))
}

func TestRelativeViaIsHeldForItsDirectory(t *testing.T) {
	t.Parallel()
	m := localMachine(t).holding(t)
	m.env = append(m.env, "AWF_PERSIST=1h")
	for _, dir := range []string{"a", "b"} {
		must(t, os.Mkdir(m.dir+"/"+dir, 0o700))
		m.put(t, dir+"/enter", "PLACE="+dir+` exec "$@"`)
		p := m.awf(t, "exec", "h", "--via", "sh ./enter", "-c", "echo $PLACE")
		p.Dir += "/" + dir
		if stdout, _ := p.exits(0); stdout != dir+"\n" {
			t.Errorf("from %s it reached %s", dir, stdout)
		}
	}
}
