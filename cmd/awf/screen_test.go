//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/testkit/testhost"
)

func TestAttachingBringsBackTheScreenAfterTheLogIsCut(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	// Only the task's screen can tell a viewer what this drew, since it ignores changes of size.
	const script = `seq 5000; printf '\033[32mnormal\033[m\n'
		printf '\033[?1049h\033[?1;1002;1006h\033[?25l\033=\033[1;44mheading\033[m\033[3;20r\033[20H'
		seq 60000; echo finished; read -r line; printf '\033[r\033[?1049lleft'; read -r line`
	must(t, os.WriteFile(filepath.Join(m.dir, "script"), []byte(script), 0o600))
	direct := testhost.StartTmux(t, m.dir, m.env, "sh", "script")
	start := m.console(t, "task", "start", m.target, "-t", "--label", "full", "--max-log", "4K", "-c", script)
	start.Await("exit 0")
	direct.Await("finished")

	// The first viewer may fall behind the log's cap, and the second comes after all the output.
	var viewer console
	for range 2 {
		viewer = m.console(t, "task", "attach", m.target, "full")
		viewer.AwaitState(direct.State())
	}
	direct.Press("Enter")
	direct.Await("left")
	viewer.Press("Enter")
	viewer.AwaitState(direct.State())
	viewer.Press("Enter")
	viewer.Await("exit 0, restored")
}

func TestKeptShellUsesTheAgentOfWhoeverAttaches(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	m.startSSHAgent(t)
	file := filepath.Join(t.TempDir(), "key")
	fingerprint := ssh.FingerprintSHA256(testhost.WriteKey(t, file).PublicKey())
	m.command(t, "ssh-add", file).exits(0)
	check := func(c console, round string) {
		c.Enter(`clear; ssh-add -l; [ "$SSH_TTY" = "$(tty)" ] && echo "<"` + round + `">"`)
		c.Await("<" + round + ">")
		if !strings.Contains(c.Screen(), fingerprint) {
			t.Fatalf("%s: the agent's key is missing:\n%s", round, c.Screen())
		}
	}
	flags := []string{"--keep", "work", "-o", "ForwardAgent=yes", "-o", "IdentityAgent=SSH_AUTH_SOCK"}

	first := m.shell(t, flags...)
	check(first, "started")
	second := m.shell(t, flags...)
	second.Press(`C-\`)
	second.Await("exit 0, restored")
	eventually(t, "the viewer that stayed has the agent again", func() bool {
		first.Enter(`ssh-add -l >/dev/null && echo "<"stayed">"`)
		return strings.Contains(first.Screen(), "<stayed>")
	})
	first.Press(`C-\`)
	first.Await("exit 0, restored")

	third := m.shell(t, flags...)
	check(third, "attached")
	m.host.Cut()
	check(third, "resumed")
	third.Enter("exit 0")
	third.Await("exit 0, restored")
}
