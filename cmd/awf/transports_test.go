//go:build unix

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func wantAll(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

func openSSHMachine(t *testing.T, opts testhost.Options) *machine {
	testhost.Need(t, "ssh")
	return remoteMachine(t, testhost.OpenSSH(t, opts))
}

func TestSystemSSH(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	config, err := os.ReadFile(m.host.ConfigFile)
	must(t, err)
	interactive := "RequestTTY force\nRemoteCommand tmux attach\nPermitLocalCommand yes\nLocalCommand echo junk\n" +
		"ExitOnForwardFailure yes\nLocalForward " + m.host.Addr + " 127.0.0.1:1\n" +
		"StdinNull yes\nSessionType none\nForkAfterAuthentication yes\n"
	must(t, os.WriteFile(m.host.ConfigFile, append(config, interactive...), 0o600))

	for _, client := range []string{"openssh", "native"} {
		p := m.awf(t, "exec", m.target, "--ssh", client, "--", "cat")
		const input = "\n~.\x00\xff\r\n"
		p.Stdin = strings.NewReader(input)
		if stdout, _ := p.exits(0); stdout != input {
			t.Errorf("%s: got %q", client, stdout)
		}
	}
	_, stderr := m.awf(t, "exec", m.target, "--ssh", "openssh", "-o", "PubkeyAuthentication=no", "--",
		"true").exits(255)
	wantAll(t, stderr, "ssh failed: ", "Permission denied", "hint: see why with: ssh -v ")
}

// On a busy machine, ssh's words and its exit may come long after the end of its output.
func TestSlowSystemSSHIsHeardOut(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a slow program")
	}
	t.Parallel()
	m := localMachine(t)
	dir := t.TempDir()
	script := "#!/bin/sh\ncase \" $* \" in *' -G '*) exec " + testhost.Need(t, "ssh") + " \"$@\";; esac\n" +
		"exec >&-; sleep 1.5; echo the reason >&2; exit 255\n"
	must(t, os.WriteFile(filepath.Join(dir, "ssh"), []byte(script), 0o700))
	p := m.awf(t, "exec", "box.invalid", "-F", os.DevNull, "--ssh", "openssh", "--", "true")
	p.Env = append(p.Env, "PATH="+dir+":"+os.Getenv("PATH"))
	_, stderr := p.exits(255)
	wantAll(t, stderr, "ssh failed: the reason")
}

// The terminal sends Ctrl-C to the whole process group, ssh included.
func TestInterruptSparesSystemSSH(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	p := m.awf(t, "exec", m.target, "--ssh", "openssh", "-c",
		`trap 'exit 7' INT; echo ready; while :; do sleep 0.05; done`)
	_, err := bufio.NewReader(p.startPiped()).ReadString('\n')
	must(t, err)
	must(t, syscall.Kill(-p.Process.Pid, syscall.SIGINT))
	p.exits(7)
}

func TestSystemSSHIsChosenWhereNeeded(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	usesSystemSSH := func(flags ...string) bool {
		_, log := m.awf(t, append([]string{"exec", m.target, "-v", "-c", "true"}, flags...)...).exits(0)
		return strings.Contains(log, "using the system's ssh")
	}
	control := "ControlPath=" + filepath.Join(filepath.Dir(m.host.ConfigFile), "master")
	if usesSystemSSH() || usesSystemSSH("-o", control) {
		t.Error("the system's ssh was used without need")
	}
	if !usesSystemSSH("-o", "KnownHostsCommand="+testhost.Need(t, "true")) {
		t.Error("KnownHostsCommand was ignored")
	}

	if !usesSystemSSH("-o", "Ciphers=aes128-ctr", "-o", "MACs=umac-128-etm@openssh.com") ||
		usesSystemSSH("-o", "MACs=umac-128-etm@openssh.com") {
		t.Error("a MAC that only OpenSSH has must take it exactly when a MAC is needed")
	}

	master := m.command(t, "ssh", "-F", m.host.ConfigFile, "-o", control, "-M", "-N", m.host.Alias).start()
	defer master.Wait() //nolint:errcheck // It is killed.
	defer master.signal(syscall.SIGTERM)
	eventually(t, "the master listens", func() bool {
		return exec.Command("ssh", "-F", m.host.ConfigFile, "-o", control, "-O", "check", m.host.Alias).Run() == nil
	})
	before := m.host.Logins()
	if !usesSystemSSH("-o", control) || m.host.Logins() != before {
		t.Error("a live master was not used")
	}
	if usesSystemSSH("-o", control, "--ssh", "native") {
		t.Error("--ssh native was ignored")
	}
}

func TestVia(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	stdout, _ := m.awf(t, "exec", "me@box", "--via", `env "NAME=%r at %h, 100%%"`, "-c", "echo $NAME").exits(0)
	wantAll(t, stdout, "me at box, 100%\n")
	for via, want := range map[string]string{
		"no-such-program %h":                        "cannot start no-such-program",
		`sh -c 'echo No such container: %h >&2'`:    "No such container: box",
		`docker 'exec`:                              "a quote is not closed",
		`sh -c 'exec "$@" </dev/null' forgot-its-i`: "hung up",
	} {
		_, stderr := m.awf(t, "exec", "box", "--via", via, "--", "true").exits(255)
		wantAll(t, stderr, "awf: box: ", want)
	}
}

func TestViaThatNeverAnswers(t *testing.T) {
	t.Parallel()
	testhost.SkipIfShort(t, "it waits for a timeout")
	m := localMachine(t)
	_, stderr := m.awf(t, "exec", "box", "--via", "sh -c 'exec sleep 600'", "-o", "ConnectTimeout=1", "--",
		"true").exits(255)
	wantAll(t, stderr, "timed out after 1s", "waits in a queue")
}

func TestSudo(t *testing.T) {
	t.Parallel()
	sudo, unshare, setpriv := testhost.Need(t, "sudo"), testhost.Need(t, "unshare"), testhost.Need(t, "setpriv")
	if os.Getuid() != 0 {
		t.Skip("only root can set up a sudo of its own")
	}
	// The session is nobody's, and only it sees these rules.
	dir := t.TempDir()
	sudoers, shell := filepath.Join(dir, "sudoers"), filepath.Join(dir, "shell")
	must(t, os.WriteFile(shell, fmt.Appendf(nil, `#!/bin/sh
exec %s -m sh -c 'mount --bind %s /etc/sudoers && cd / &&
  PATH=%s:$PATH exec %s --reuid 65534 --regid 65534 --clear-groups sh "$@"' sh "$@"
`, unshare, sudoers, filepath.Dir(sudo), setpriv), 0o700))
	m := openSSHMachine(t, testhost.Options{Shell: shell})
	run := func(rule string) *process {
		must(t, os.WriteFile(sudoers, []byte("Defaults !fqdn, !syslog\n#65534 ALL=(ALL) "+rule+"\n"), 0o440))
		return m.awf(t, "exec", m.target, "--sudo", "--remote-dir", filepath.Join(dir, "workers"), "--", "id", "-u")
	}
	if stdout, _ := run("NOPASSWD: ALL").exits(0); stdout != "0\n" {
		t.Errorf("ran as %q", stdout)
	}
	_, stderr := run("ALL").exits(255)
	wantAll(t, stderr, "sudo wants a password", "NOPASSWD")
}
