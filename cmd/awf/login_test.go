//go:build unix

package main

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"github.com/awf/awf/internal/testkit/testhost"
)

// firstContact returns a machine whose host is unknown and whose key is encrypted.
func firstContact(t *testing.T) *machine {
	m := openSSHMachine(t, testhost.Options{})
	must(t, os.WriteFile(m.host.KnownHosts, nil, 0o600))
	m.command(t, "ssh-keygen", "-p", "-a", "1", "-P", "", "-N", "open sesame", "-f", m.host.IdentityFile).exits(0)
	return m
}

func TestPromptsUseTheTerminal(t *testing.T) {
	t.Parallel()
	m := firstContact(t).holding(t)
	keyboard, terminal, err := pty.Open()
	must(t, err)
	defer keyboard.Close()
	defer terminal.Close()
	before, err := term.GetState(int(terminal.Fd()))
	must(t, err)
	screen := bufio.NewReader(keyboard)
	var shown string
	answer := func(question, keys string) {
		for !strings.HasSuffix(shown, question) {
			next, err := screen.ReadByte()
			must(t, err)
			shown += string(next)
		}
		_, err := keyboard.WriteString(keys)
		must(t, err)
	}
	start := func(variables ...string) *process {
		p := m.awf(t, "exec", m.target, "--ssh", "native", "-o", "BatchMode=no", "--", "cat")
		p.Env = append(p.Env, variables...)
		p.Stdin, p.ExtraFiles = strings.NewReader("input"), []*os.File{terminal}
		p.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 3}
		return p.start()
	}

	p := start()
	answer("[fingerprint])? ", "yes\r")
	answer("id_ed25519: ", "open sesame\r")
	if stdout, _ := p.exits(0); stdout != "input" {
		t.Errorf("the command read %q", stdout)
	}
	p, shown = start(), shown+"|"
	answer("id_ed25519: ", "open\x03")
	p.exits(130)
	p, shown = start("AWF_PERSIST=10m"), shown+"|"
	answer("id_ed25519: ", "open sesame\r")
	p.exits(0)
	start().exits(0) // held, so nothing is asked

	wantAll(t, shown, ssh.FingerprintSHA256(m.host.HostKey))
	if after, err := term.GetState(int(terminal.Fd())); err != nil || *after != *before ||
		strings.Contains(shown, "sesame") {
		t.Errorf("the terminal was not restored (%v), or showed the secret: %q", err, shown)
	}
}

func TestPromptsUseAskpass(t *testing.T) {
	t.Parallel()
	m := firstContact(t)
	askpass := filepath.Join(t.TempDir(), "askpass")
	must(t, os.WriteFile(askpass,
		[]byte("#!/bin/sh\ncase $1 in Passphrase*) echo open sesame ;; *) echo yes ;; esac\n"), 0o700))
	m.env = append(m.env, "SSH_ASKPASS="+askpass)
	m.script(t, "true").exits(255) // the configuration says BatchMode
	_, log := m.awf(t, "exec", m.target, "-v", "--ssh", "native", "-o", "BatchMode=no", "--", "true").exits(0)
	if strings.Contains(log, "sesame") {
		t.Errorf("the secret is in the log: %s", log)
	}
}

func TestAgentAndVariablesArePassedOn(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{Config: []string{"AcceptEnv AWF_*"}})
	m.startSSHAgent(t)
	m.env = append(m.env, "AWF_SENT=sent")
	m.command(t, "ssh-add", m.host.IdentityFile).exits(0)

	const script = `echo "$AWF_SET,$AWF_SENT"; ssh-add -l 2>&1 | cut -c1-40`
	for _, options := range [][]string{
		{"-o", "IdentityAgent=SSH_AUTH_SOCK"},
		{
			"-o", "IdentityAgent=SSH_AUTH_SOCK", "-o", "ForwardAgent=yes",
			"-o", `SetEnv=AWF_SET="a b=c"`, "-o", "SendEnv=AWF_S*",
		},
	} {
		want, _ := m.command(t, "ssh", append(options, "-F", m.host.ConfigFile, m.host.Alias, script)...).exits(0)
		if got, _ := m.awf(t, append([]string{"exec", m.target, "-c", script}, options...)...).exits(0); got != want {
			t.Errorf("%q: got %q; ssh got %q", options, got, want)
		}
		if len(options) > 2 {
			wantAll(t, want, "a b=c,sent", "SHA256:")
		}
	}
}

func TestConfigurationAsPeopleWriteIt(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	dir := filepath.Join(t.TempDir(), "my ssh")
	must(t, os.MkdirAll(dir+"/conf.d", 0o700))
	port := m.host.Addr[len("127.0.0.1:"):]
	must(t, os.Rename(m.host.IdentityFile, dir+"/web-"+port))
	must(t, os.Rename(m.host.KnownHosts, dir+"/known hosts"))
	m.command(t, "ssh-keygen", "-H", "-f", dir+"/known hosts").exits(0)
	for name, content := range map[string]string{
		"config": "# work\r\nInclude \"" + dir + "/conf.d/*.conf\"\r\n" +
			"IgnoreUnknown UseKeychain\r\nUseKeychain yes\r\n\r\n" +
			"Match originalhost web exec \"test %p = " + port + "\"\r\n\tIDENTITYFILE=\"" + dir + "/%n-%p\"\r\n" +
			"Host *\r\n  SendEnv LANG LC_*\r\n  HashKnownHosts yes\r\n" +
			"  GSSAPIAuthentication yes\r\n  RequestTTY yes\r\n" +
			"  ControlMaster auto\r\n  ControlPath /nonexistent/%C\r\n" +
			"  UserKnownHostsFile \"" + dir + "/known hosts\"\r\n" +
			"  IdentitiesOnly yes\r\n  IdentityFile /nonexistent/key",
		"conf.d/10-web.conf": "Host web !db\n  HostName 127.0.0.1\n  Port = " + port + "\n",
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	for target, code := range map[string]int{"web": 0, "ssh://127.0.0.1:" + port: 255} {
		m.command(t, "ssh", "-T", "-o", "ControlPath=none", "-F", dir+"/config", target, "true").exits(code)
		m.awf(t, "exec", "--ssh", "native", "-F", dir+"/config", target, "--", "true").exits(code)
	}
}

func TestKeyThatOnlySSHCanRead(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	m.command(t, "ssh-keygen", "-p", "-a", "1", "-Z", "aes256-gcm@openssh.com", "-P", "", "-N", "secret", "-f",
		m.host.IdentityFile).exits(0)
	m.env = append(m.env, "SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS="+profile(t, "echo secret; exit"))
	m.awf(t, "exec", m.target, "-o", "BatchMode=no", "--", "true").exits(0)
}
