package testhost

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/internal/text"
)

// OpenSSH starts the system's sshd. Without one it skips the test, as [Need] does.
// Under -short it always skips.
func OpenSSH(t testing.TB, opts Options) *Host {
	t.Helper()
	SkipIfShort(t, "it starts sshd")
	sshd := Need(t, "sshd")
	if runtime.GOOS == "linux" && os.Geteuid() == 0 {
		// Root's sshd needs this empty directory, which only its service makes.
		check(t, os.MkdirAll("/run/sshd", 0o755))
	}
	h := newHost(t, opts)
	d := daemon{program: sshd, config: h.writeServerConfig(t, opts), logFile: filepath.Join(h.dir, "sshd.log")}
	h.logins = func() int {
		return strings.Count(d.log(), "\nAccepted ") - strings.Count(d.log(), "\nAccepted certificate ")
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("sshd's log:\n%s", d.log())
		}
	})
	// sshd cannot pick its own port, and another test may take ours first.
	for range 5 {
		probe := listen(t)
		check(t, probe.Close())
		if d.start(t, portOf(probe)) {
			h.sshdPID = d.pid
			h.publish(t, probe.Addr().String())
			return h
		}
	}
	t.Fatal("testhost: sshd did not start")
	return nil
}

// OneShotServer returns a ProxyCommand that runs a new sshd, configured as that of
// [OpenSSH], for one connection. It is for a test that fails many logins on purpose,
// which one lasting sshd would answer with a ban.
func (h *Host) OneShotServer(t testing.TB) string {
	t.Helper()
	return text.Quote(Need(t, "sshd"), "-i", "-f", filepath.Join(h.dir, "sshd_config"), "-E", os.DevNull)
}

// KillSessions kills the processes that the sshd of [OpenSSH] has started for its
// connections. It spares the listener and the commands.
func (h *Host) KillSessions() error {
	listing, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "comm=").Output()
	if err != nil {
		return err
	}
	children := map[int][]int{}
	for line := range strings.Lines(string(listing)) {
		var pid, parent int
		if _, err := fmt.Sscan(line, &pid, &parent); err == nil && strings.Contains(line, "sshd") && parent != 0 {
			children[parent] = append(children[parent], pid)
		}
	}
	for doomed := children[h.sshdPID]; len(doomed) > 0; doomed = append(doomed[1:], children[doomed[0]]...) {
		kill(doomed[0])
	}
	return nil
}

func (h *Host) writeServerConfig(t testing.TB, opts Options) (path string) {
	t.Helper()
	// sshd starts commands in the account's real home, whatever HOME says.
	session := filepath.Join(h.dir, "session")
	writeLines(t, session,
		"export "+text.Quote(h.environment(opts)...),
		`cd "$HOME" 2>/dev/null || cd /`,
		"exec "+text.Quote(opts.shell())+` -c "$SSH_ORIGINAL_COMMAND"`)

	// An included file keeps its Match blocks to itself.
	extra := filepath.Join(h.dir, "sshd_config.extra")
	writeLines(t, extra, opts.Config...)
	lines := []string{
		"Include " + extra,
		"ListenAddress 127.0.0.1",
		"HostKey " + h.hostKeyFile,
		"AuthorizedKeysFile " + h.AuthorizedKeys,
		`SetEnv "HOME=` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(h.Home) + `"`,
		"ForceCommand exec /bin/sh " + session,
		"PidFile none",
		"StrictModes no",
		"PermitUserRC no",
		"PasswordAuthentication no",
		"KbdInteractiveAuthentication no",
		"MaxStartups 200",
	}
	if sftp, ok := find("sftp-server"); ok && !strings.Contains(strings.Join(opts.Config, "\n"), "Subsystem") {
		lines = append(lines, "Subsystem sftp "+sftp)
	}
	path = filepath.Join(h.dir, "sshd_config")
	writeLines(t, path, lines...)
	return path
}

// daemon is an sshd and its files.
type daemon struct {
	program, config, logFile string
	pid                      int
}

func (d *daemon) log() string {
	log, _ := os.ReadFile(d.logFile) // absent until sshd has started
	return string(log)
}

// start runs sshd until the test ends, and reports whether it came to listen.
func (d *daemon) start(t testing.TB, port int) bool {
	t.Helper()
	cmd := exec.Command(d.program, "-D", "-f", d.config, "-E", d.logFile, "-p", fmt.Sprint(port))
	// The process of each connection inherits this pipe, so Wait waits for them too.
	cmd.Stderr = struct{ io.Writer }{t.Output()}
	cmd.WaitDelay = grace
	check(t, cmd.Start())
	d.pid = cmd.Process.Pid
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
	})

	timeout := time.After(30 * time.Second)
	for !strings.Contains(d.log(), fmt.Sprintf("listening on 127.0.0.1 port %d.", port)) {
		select {
		case <-exited:
			return false
		case <-timeout:
			t.Fatal("testhost: sshd neither listened nor exited")
		case <-time.After(2 * time.Millisecond):
		}
	}
	return true
}
