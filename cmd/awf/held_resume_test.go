//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// untilGo is a script that runs until the file "go" exists.
const untilGo = "echo $$ >pid; until [ -e go ]; do sleep 0.05; done; echo done"

func (m *machine) awaitHeldState(t *testing.T, state string) {
	t.Helper()
	eventually(t, "the connection is "+state, func() bool { return m.held(t)[0].State == state })
}

func TestClientsOfAHolderHaveTheirOwnLimits(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{}).holding(t)
	m.awf(t, "connect", m.target).exits(0)
	patient := m.awf(t, "exec", m.target, "--resume", "1h", "-c", untilGo).start()
	script := m.script(t, "echo $$ >script; until [ -e go ]; do sleep 0.05; done").start()
	hasty := m.awf(t, "exec", m.target, "--resume", "1s", "-c", "echo $$ >hasty; sleep 100").start()
	m.number(t, "pid")
	m.number(t, "script")
	abandoned := m.number(t, "hasty")

	m.host.Stall()
	m.awaitHeldState(t, "resuming")
	_, stderr := m.awf(t, "exec", m.target, "--resume", "1s", "-c", "touch late").exits(255)
	wantAll(t, stderr, "nothing was done", "after 1s")
	_, stderr = hasty.exits(255)
	wantAll(t, stderr, "reconnecting", "gave up")

	m.host.Cut()
	awaitGone(t, abandoned)
	m.put(t, "go", "")
	stdout, stderr := patient.exits(0)
	wantAll(t, stdout+stderr, "done\n", "connection lost; reconnecting", "reconnected")
	if _, stderr := script.exits(0); stderr != "" {
		t.Errorf("a script that did not ask for resuming printed %q", stderr)
	}
	m.script(t, "test ! -e late").exits(0)
}

func TestDisconnectDuringAnOutage(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{}).holding(t)
	m.awf(t, "connect", m.target).exits(0)
	running := m.script(t, "echo $PPID >worker; "+untilGo).start()
	pid := m.number(t, "pid")
	holder := *m.held(t)[0].PID

	m.host.Stall()
	m.awaitHeldState(t, "resuming")
	m.awf(t, "disconnect", m.target).exits(0)
	running.exits(255)
	awaitGone(t, holder)
	m.host.Cut()
	awaitGone(t, pid)
	awaitGone(t, m.number(t, "worker"))
}

func TestCommandThatWaitsForAGoneWorkerGetsANewOne(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{}).holding(t)
	m.awf(t, "connect", m.target).exits(0)
	m.script(t, "echo $PPID >worker").exits(0)
	m.host.Stall()
	must(t, syscall.Kill(m.number(t, "worker"), syscall.SIGTERM))
	m.awaitHeldState(t, "resuming")
	waiting := m.script(t, "exit 7").start()
	eventually(t, "the command waits", func() bool { return m.held(t)[0].Clients == 1 })
	m.host.Cut()
	waiting.exits(7)
}

func TestNextCommandLogsInForAHolder(t *testing.T) {
	t.Parallel()
	for _, client := range []string{"native", "openssh"} {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			m := openSSHMachine(t, testhost.Options{}).holding(t)
			// The holder keeps a key that the host stops accepting, and later commands find another.
			first, second := m.dir+"/first", m.dir+"/second"
			config, err := os.ReadFile(m.host.ConfigFile)
			must(t, err)
			m.put(t, "config", strings.ReplaceAll(string(config), m.host.IdentityFile, "${KEY}"))
			m.env = append(m.env, "AWF_SSH_CONFIG="+m.dir+"/config", "KEY="+first)
			accept := func(key string) {
				line := testhost.KeyLine(testhost.WriteKey(t, key).PublicKey()) + "\n"
				must(t, os.WriteFile(m.host.AuthorizedKeys, []byte(line), 0o600))
			}
			accept(first)
			m.awf(t, "connect", m.target, "--ssh", client).exits(0)
			script := "echo $PPID >worker; " + untilGo
			running := m.awf(t, "exec", m.target, "--ssh", client, "--resume", "1h", "-c", script).start()
			m.number(t, "pid")

			accept(second)
			m.env = append(m.env, "KEY="+second)
			m.host.Cut()
			m.awaitHeldState(t, "resuming")
			m.awf(t, "exec", m.target, "--ssh", client, "--", "touch", "go").exits(0)
			stdout, stderr := running.exits(0)
			wantAll(t, stdout+stderr, "done\n", "run: awf connect", "reconnected")
			m.awf(t, "disconnect", m.target).exits(0)
			awaitGone(t, m.number(t, "worker"))
		})
	}
}

func TestReplacedHolderStaysWithinReach(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{}).holding(t)
	m.awf(t, "connect", m.target).exits(0)
	running := m.script(t, untilGo).start()
	pid := m.number(t, "pid")
	for range 2 {
		m.awf(t, "connect", m.target, "--resume", "1h").exits(0)
	}
	wantLogins(t, m.host, 2)
	if both := m.held(t); len(both) != 2 || both[0].Clients != 1 {
		t.Fatalf("held: %+v", both)
	}
	m.awf(t, "disconnect", m.target).exits(0)
	running.exits(255)
	awaitGone(t, pid)
	if left := m.held(t); len(left) > 0 {
		t.Errorf("still held: %+v", left)
	}
}
