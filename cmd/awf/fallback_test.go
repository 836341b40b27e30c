//go:build unix

package main

import (
	"bufio"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/testkit/testhost"
)

// startSSHAgent runs an empty ssh-agent until the test ends, and has m use it.
func (m *machine) startSSHAgent(t *testing.T) {
	socket := filepath.Join(testhost.ShortDir(t), "agent")
	agent := m.command(t, testhost.Need(t, "ssh-agent"), "-D", "-a", socket)
	_, err := bufio.NewReader(agent.startPiped()).ReadString('\n')
	must(t, err)
	t.Cleanup(func() {
		agent.signal(syscall.SIGTERM)
		_ = agent.Wait() // It was killed.
	})
	m.env = append(m.env, "SSH_AUTH_SOCK="+socket)
}

// addRestrictedKey gives the agent a key that is only for the host with hostKey.
func (m *machine) addRestrictedKey(t *testing.T, file string, hostKey ssh.PublicKey) {
	known := filepath.Join(t.TempDir(), "known_hosts")
	must(t, os.WriteFile(known, []byte("only.invalid "+testhost.KeyLine(hostKey)+"\n"), 0o600))
	m.command(t, "ssh-add", "-H", known, "-h", "only.invalid", file).exits(0)
}

func TestLoginWithARestrictedKey(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	m.startSSHAgent(t)
	m.addRestrictedKey(t, m.host.IdentityFile, m.host.HostKey)
	args := []string{"exec", m.target, "-v", "-o", "IdentityAgent=SSH_AUTH_SOCK", "-c", "true"}
	_, log := m.awf(t, args...).exits(0)
	if strings.Contains(log, "using the system's ssh") {
		t.Error("the key's own file was passed over")
	}

	must(t, os.Remove(m.host.IdentityFile))
	// If each login began with a failed one, sshd 9.8 and later would ban the address.
	for range 5 {
		m.awf(t, args...).exits(0)
	}
	_, stderr := m.awf(t, append(args, "--ssh", "native")...).exits(255)
	wantAll(t, stderr, "restricts it to certain hosts", "leave out --ssh native")
}

func TestForwardedAgentHidesKeysForOtherHosts(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	m.startSSHAgent(t)
	dir := t.TempDir()
	free := testhost.WriteKey(t, dir+"/free").PublicKey()
	foreign := testhost.WriteKey(t, dir+"/foreign").PublicKey()
	m.command(t, "ssh-add", dir+"/free").exits(0)
	m.addRestrictedKey(t, dir+"/foreign", testhost.WriteKey(t, dir+"/other-host").PublicKey())

	args := []string{"exec", m.target, "-v", "-o", "ForwardAgent=yes", "-o", "IdentityAgent=SSH_AUTH_SOCK"}
	for _, flags := range [][]string{nil, {"--ssh", "native"}} {
		keys, log := m.awf(t, slices.Concat(args, flags, []string{"--", "ssh-add", "-l"})...).exits(0)
		wantAll(t, keys, ssh.FingerprintSHA256(free))
		if strings.Contains(keys, ssh.FingerprintSHA256(foreign)) {
			t.Errorf("with %q, the host sees:\n%s", flags, keys)
		}
		if strings.Contains(log, "using the system's ssh") != (flags == nil) {
			t.Errorf("with %q, the wrong client was used:\n%s", flags, log)
		}
	}
}

func TestSystemSSHWaitsForABusyServer(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{Config: []string{"MaxStartups 1"}})
	// Some versions of sshd admit one more than they are told to.
	for greeting := "SSH-"; strings.HasPrefix(greeting, "SSH-"); {
		occupant, err := net.Dial("tcp", m.host.Addr)
		must(t, err)
		defer occupant.Close()
		greeting, _ = bufio.NewReader(occupant).ReadString('\n') // It may be turned away in silence.
	}

	p := m.awf(t, "exec", m.target, "-v", "--ssh", "openssh", "-c", "true")
	logFile := filepath.Join(t.TempDir(), "log")
	log, err := os.Create(logFile)
	must(t, err)
	defer log.Close()
	p.Stderr = log
	p.start()
	eventually(t, "ssh has been turned away three times", func() bool {
		logged, _ := os.ReadFile(logFile)
		if strings.Contains(string(logged), "hint: ") {
			t.Fatalf("awf gave up:\n%s", logged)
		}
		return strings.Count(string(logged), "trying again") >= 3
	})
	m.host.Cut()
	p.exits(0)
}

func TestLoginIsNotRepeatedAfterARefusal(t *testing.T) {
	t.Parallel()
	for name, persist := range map[string]string{"direct": "0", "held": "1m"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := remoteMachine(t, testhost.InProcess(t, testhost.Options{})).holding(t)
			m.env = append(m.env, "AWF_PERSIST="+persist)
			authorized, err := os.ReadFile(m.host.AuthorizedKeys)
			must(t, err)
			must(t, os.WriteFile(m.host.AuthorizedKeys, nil, 0o600))
			a := m.agent(t)
			a.expect("environments", input{"env": m.target}, "^error.*permission denied")
			a.expect("environments", input{"env": m.target}, "^error.*no new login for")

			// The error tells the user to connect, which must help at once.
			must(t, os.WriteFile(m.host.AuthorizedKeys, authorized, 0o600))
			m.awf(t, "connect", m.target).exits(0)
			a.expect("environments", input{"env": m.target}, "working in")
		})
	}
}
