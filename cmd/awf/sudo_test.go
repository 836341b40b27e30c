//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf"
	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/workerstest"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

const rightPassword = `c0rrect 'h"$orse\ é`

// sudoHost is a server whose sessions are nobody's, and see a sudo that is set up for them
// alone. Its PAM module notes each password that it is given.
type sudoHost struct {
	*machine
	files string
}

// newSudoHost returns a host with the given lines in its sudoers, and every name that starts with web.
func newSudoHost(t *testing.T, rules string) sudoHost {
	sudo, unshare, setpriv := testhost.Need(t, "sudo"), testhost.Need(t, "unshare"), testhost.Need(t, "setpriv")
	if os.Getuid() != 0 {
		t.Skip("only root can set up a sudo of its own")
	}
	dir := testhost.ShortDir(t)
	write := func(name, content string, mode os.FileMode) {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), mode))
	}
	enter := fmt.Sprintf(`mount --bind %[1]s/sudoers /etc/sudoers && mount --bind %[1]s/pam /etc/pam.d && cd / && `+
		`PATH=%s:$PATH exec %s --reuid 65534 --regid 65534 --clear-groups sh "$@"`, dir, filepath.Dir(sudo), setpriv)
	write("shell", "#!/bin/sh\nexec "+text.Quote(unshare, "-m", "sh", "-c", enter, "sh")+` "$@"`+"\n", 0o700)
	const defaults = "Defaults !fqdn, !syslog, lecture=always, timestamp_timeout=0, env_keep += TESTHOST\n"
	write("sudoers", defaults+rules+"\n", 0o440)
	write("right", rightPassword, 0o600)
	write("check", fmt.Sprintf("#!/bin/sh\ncd %s\ngiven=$(/usr/bin/tr -d '\\0')\n"+
		`printf '%%s\n' "$given" >>tried; [ "$given" = "$(/bin/cat right)" ]`+"\n", dir), 0o700)
	must(t, os.Mkdir(dir+"/pam", 0o755))
	module := "pam_exec.so seteuid quiet quiet_log expose_authtok " + dir + "/check"
	write("pam/sudo", "auth [success=done default=ignore] "+module+"\n"+
		"auth required pam_deny.so\naccount required pam_permit.so\nsession required pam_permit.so\n", 0o644)
	write("askpass", fmt.Sprintf("#!/bin/sh\ncd %s\necho \"$1\" >>asked\ncat answer\n", dir), 0o700)
	write("answer", rightPassword+"\r\n", 0o600)

	h := sudoHost{machine: openSSHMachine(t, testhost.Options{Shell: dir + "/shell"}), files: dir}
	config, err := os.ReadFile(h.host.ConfigFile)
	must(t, err)
	names := strings.Replace(string(config), "Host ", "Host web* ", 1)
	must(t, os.WriteFile(h.host.ConfigFile, []byte("BatchMode no\n"+names), 0o600))
	h.env = append(h.env, "SUDO_ASKPASS="+dir+"/askpass")
	return h
}

const needsPassword = "#65534 ALL=(ALL) ALL"

func (h sudoHost) set(t *testing.T, name, content string) {
	must(t, os.WriteFile(filepath.Join(h.files, name), []byte(content), 0o600))
}

// exec prepares "awf exec --sudo" with a worker that needs no upload.
func (h sudoHost) exec(t *testing.T, targets string, args ...string) *process {
	return h.awf(t, slices.Concat([]string{"exec", targets, "--sudo", "--worker-path", workerstest.Path()}, args)...)
}

// counted checks how often the user was asked and sudo was answered since the last call.
func (h sudoHost) counted(t *testing.T, asked, tried int) {
	t.Helper()
	for name, want := range map[string]int{"asked": asked, "tried": tried} {
		content, _ := os.ReadFile(filepath.Join(h.files, name)) // It is missing until the first line.
		if got := strings.Count(string(content), "\n"); got != want {
			t.Errorf("%s %d times, want %d: %q", name, got, want, content)
		}
		h.set(t, name, "")
	}
}

func TestSudoPasswordIsAskedOnceForAList(t *testing.T) {
	t.Parallel()
	h := newSudoHost(t, needsPassword)
	for _, client := range []string{"native", "openssh"} {
		stdout, stderr := h.exec(t, "web[1-3]", "--ssh", client, "-v", "-c", "id -u; env; ps -eo args").exits(0)
		wantAll(t, stdout, "web1", "web2", "web3", " 0\n", "SUDO_COMMAND=")
		if strings.Contains(stdout+stderr, "c0rrect") {
			t.Errorf("%s: the password shows in:\n%s\n%s", client, stdout, stderr)
		}
		h.counted(t, 1, 3)
	}
}

func TestWrongSudoPasswordGoesToOneHost(t *testing.T) {
	t.Parallel()
	for name, rules := range map[string]string{"three tries": "", "one try": "Defaults passwd_tries=1\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newSudoHost(t, rules+needsPassword)
			h.set(t, "answer", "typo\n")
			_, stderr := h.exec(t, "web[1-3]", "--", "true").exits(255)
			wantAll(t, stderr, "sudo refused the password", "was not tried here")
			h.counted(t, 1, 1)

			// Logins that do not overlap must still meet in one holder.
			h.awf(t, "connect", "web[1-3]", "--sudo", "--parallel", "1").exits(255)
			h.counted(t, 1, 1)
		})
	}
}

func TestSudoPasswordWithoutAVerdictGoesToOneHost(t *testing.T) {
	t.Parallel()
	h := newSudoHost(t, needsPassword)
	// sudo dies while it checks the password, which looks like a link that is lost then.
	h.set(t, "check", fmt.Sprintf("#!/bin/sh\necho >>%s/tried\nkill -9 $PPID\nexit 1\n", h.files))
	_, stderr := h.exec(t, "web[1-3]", "--", "true").exits(255)
	wantAll(t, stderr, "did not say whether it was right")
	h.counted(t, 1, 1)
}

func TestSudoPasswordFromAGoCallback(t *testing.T) {
	t.Parallel()
	h := newSudoHost(t, needsPassword)
	var pool transport.Pool
	defer pool.Close()
	var questions []transport.Prompt
	reach := transport.Options{ConfigFile: h.host.ConfigFile, WorkerPath: workerstest.Path(), Sudo: true, Pool: &pool}
	reach.Prompt = func(_ context.Context, question transport.Prompt) (string, error) {
		questions = append(questions, question)
		return rightPassword, nil
	}
	for _, host := range []string{"web1", "web2"} {
		env, err := awf.Open(t.Context(), host, awf.Options{Transport: reach})
		must(t, err)
		env.Close()
	}
	if len(questions) != 1 || !questions[0].Sudo || questions[0].Host != "web1" {
		t.Errorf("asked %+v", questions)
	}
	h.counted(t, 0, 2)
}

func TestCtrlCAtAHoldersQuestion(t *testing.T) {
	t.Parallel()
	h := newSudoHost(t, needsPassword)
	line := text.Quote("awf", "connect", "web[1-2]", "--sudo", "--worker-path", workerstest.Path())
	terminal := testhost.StartTmux(t, h.dir, append(h.env, "SUDO_ASKPASS="),
		"sh", "-c", line+`; echo "exit $?"; read -r _`)
	terminal.Await("Password for sudo on web")
	terminal.Press("C-c")
	terminal.Await("exit 130")
	h.counted(t, 0, 0)
}

func TestUnusableSudoAnswersAreNotSent(t *testing.T) {
	t.Parallel()
	h := newSudoHost(t, needsPassword)
	for answer, want := range map[string]string{"\n": "was empty", strings.Repeat("x", 256): "longer than 255"} {
		h.set(t, "answer", answer)
		_, stderr := h.exec(t, "web[1-2]", "--", "true").exits(255)
		wantAll(t, stderr, "sudo wants a password", want)
		h.counted(t, 1, 0)
	}

	_, stderr := h.exec(t, "web1", "-o", "BatchMode=yes", "--", "true").exits(255)
	wantAll(t, stderr, "sudo wants a password", "NOPASSWD")
	h.counted(t, 0, 0)
}

func TestChangedHostKeyGetsNoSudoPassword(t *testing.T) {
	t.Parallel()
	h := newSudoHost(t, needsPassword)
	other, err := os.ReadFile(h.host.IdentityFile + ".pub")
	must(t, err)
	must(t, os.WriteFile(h.host.KnownHosts, append([]byte("* "), other...), 0o600))
	for _, client := range []string{"native", "openssh"} {
		_, stderr := h.exec(t, "web1", "--ssh", client, "-o", "StrictHostKeyChecking=no", "--", "true").exits(255)
		wantAll(t, stderr, "a host whose key has changed")
		h.counted(t, 0, 0)
	}
}

func TestSudoPasswordOnATerminal(t *testing.T) {
	t.Parallel()
	h := newSudoHost(t, needsPassword)
	line := text.Quote("awf", "exec", "web1", "--sudo", "--worker-path", workerstest.Path(), "--", "cat")
	terminal := testhost.StartTmux(t, h.dir, append(h.env, "SUDO_ASKPASS="),
		"sh", "-c", `echo "[$(echo input | `+line+`)]"; read -r _`)
	terminal.Await("Password for sudo on web1:")
	terminal.Enter(rightPassword)
	terminal.Await("[input]")
	if screen := terminal.Screen(); strings.Contains(screen, "c0rrect") {
		t.Errorf("the password shows in:\n%s", screen)
	}
}

// The holder asks, while the command that started it counts the hosts on the same terminal.
func TestHolderAsksForSudoPasswordOnATerminal(t *testing.T) {
	t.Parallel()
	h := newSudoHost(t, needsPassword)
	t.Cleanup(func() { h.awf(t, "disconnect", "--all").exits(0) })
	line := text.Quote("awf", "connect", "web[1-2]", "--sudo", "--worker-path", workerstest.Path())
	terminal := testhost.StartTmux(t, h.dir, append(h.env, "SUDO_ASKPASS="),
		"sh", "-c", line+`; echo "exit $?"; read -r _`)
	terminal.Await("Password for sudo on web")
	if screen := terminal.Screen(); strings.Contains(screen, "under way") {
		t.Errorf("the progress line is still there:\n%s", screen)
	}
	terminal.Enter(rightPassword)
	terminal.Await("exit 0")

	stdout, _ := h.exec(t, "web2", "--", "id", "-u").exits(0)
	if stdout != "0\n" {
		t.Errorf("ran as %q", stdout)
	}
	h.counted(t, 0, 2)
}

func TestSudoPasswordServesAResumedLink(t *testing.T) {
	t.Parallel()
	h := newSudoHost(t, needsPassword)
	shell := resumingRoute{machine: h.machine, flags: []string{"--sudo"}, edge: h.host}.startShell(t)
	h.host.Cut()
	if got := shell.ask("id -u"); strings.TrimSpace(got) != "0" {
		t.Errorf("ran as %q", got)
	}
	h.counted(t, 1, 2)

	// Once sudo needs no password, the worker's input must not get it.
	h.set(t, "sudoers", "Defaults !fqdn, !syslog\n#65534 ALL=(ALL) NOPASSWD: ALL\n")
	h.host.Cut()
	if got := shell.ask("echo again"); strings.TrimSpace(got) != "again" {
		t.Errorf("got %q", got)
	}
	h.counted(t, 0, 0)
	must(t, shell.Process.Signal(os.Interrupt))
	awaitGone(t, shell.worker)
}

func TestSudoUserInAWorkflow(t *testing.T) {
	t.Parallel()
	h := newSudoHost(t, needsPassword)
	// The worker is uploaded as that user, who cannot enter the directories of the tests.
	shared, err := os.MkdirTemp("/tmp", "awf-sudo")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(shared) })
	must(t, os.Chown(shared, 1, 1))

	h.put(t, "w.star", `
def main(wf):
    for host in ["web1", "web2"]:
        print("uid", wf.open(host, sudo="daemon", cwd="/").exec("id -u").stdout)
`)
	stdout, stderr := h.awf(t, "run", "w.star", "--remote-dir", shared).exits(0)
	if got := strings.Count(stdout+stderr, "uid 1\n"); got != 2 {
		t.Errorf("ran as daemon %d times:\n%s%s", got, stdout, stderr)
	}
	h.counted(t, 1, 2)

	h.command(t, "grep", "-rq", "uid 1", ".awf").exits(0)
	h.command(t, "grep", "-rq", "c0rrect", ".awf").exits(1)

	_, stderr = h.awf(t, "exec", "web1", "--sudo-user", "no-such-user", "--", "true").exits(255)
	wantAll(t, stderr, "unknown user")
	_, stderr = h.awf(t, "exec", "web1", "--sudo-user", "", "--", "true").exits(2)
	wantAll(t, stderr, "name is empty")
}
