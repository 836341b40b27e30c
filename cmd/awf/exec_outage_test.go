//go:build unix

package main

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/testkit/testhost"
)

// outageNotice is part of both the banner and the notice on stderr.
const outageNotice = "connection lost"

func TestLeavingDuringAnOutage(t *testing.T) {
	t.Parallel()
	for _, leaving := range []struct {
		name, flag, keys string
		noticed          bool
		code             int
	}{
		{"Ctrl-C", "--tty=false", "\x03", true, 130},
		{"early Ctrl-C", "--tty=false", "\x03", false, 130},
		{"escape", "--tty", "\r~.", true, 255},
		{"early escape", "--tty", "\r~.", false, 255},
	} {
		t.Run(leaving.name, func(t *testing.T) {
			t.Parallel()
			m := openSSHMachine(t, testhost.Options{})
			script := "trap : INT; " + aroundAwf
			tmux := testhost.StartTmux(t, m.dir, m.env, "sh", "-c", script, "sh",
				"exec", m.target, leaving.flag, "-c", "echo $$ >job.pid; echo started; exec sleep 600")
			c := console{tmux, t, m}
			c.Await("started")
			m.host.Stall()
			if leaving.noticed {
				c.Await(outageNotice)
			}
			c.Type(leaving.keys)
			c.ends(leaving.code)
			c.Await("the command runs on until")
			m.host.Cut()
			awaitGone(t, m.number(t, "job.pid"))
		})
	}
}

func TestAnOutageLeavesTheScreenAsItWas(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]struct{ keys, shows string }{
		"prompt": {"seq 50; echo sho''wn\rhalf a line", "shown"},
		"vi":     {"vi text\r", "line 12"},
		"less":   {"less text\r", "line 12"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name != "prompt" {
				testhost.Need(t, name)
			}
			m := openSSHMachine(t, testhost.Options{})
			var text []byte
			for i := range 60 {
				text = fmt.Appendf(text, "line %d\n", i)
			}
			must(t, os.WriteFile(filepath.Join(m.dir, "text"), text, 0o600))
			c := m.shell(t, "-o", "BatchMode=no")
			c.Type(start.keys)
			c.Await(start.shows)
			m.host.Stall()
			c.Await(outageNotice)
			m.host.Cut()
			eventually(t, "the banner goes", func() bool { return !strings.Contains(c.Screen(), outageNotice) })

			// Only now is the program sure to have finished drawing.
			state := func() string {
				return c.Screen() + c.modes() + c.Format(" #{cursor_x},#{cursor_y} #{history_size}")
			}
			before := state()
			if !strings.Contains(before, start.shows) || name != "prompt" && !strings.HasPrefix(before, "line 0") {
				t.Fatalf("the banner has left:\n%s", before)
			}
			m.lockKey(t, "sesame")
			m.host.Stall()
			c.Await(outageNotice)
			m.host.Cut()
			c.Await("assphrase for")
			c.Enter("sesame")
			eventually(t, "the screen is as it was", func() bool {
				return strings.Join(strings.Fields(state()), " ") == strings.Join(strings.Fields(before), " ")
			})
		})
	}
}

// lockKey puts a passphrase on the key that m logs in with.
func (m *machine) lockKey(t *testing.T, passphrase string) {
	plain, err := os.ReadFile(m.host.IdentityFile)
	must(t, err)
	key, err := ssh.ParseRawPrivateKey(plain)
	must(t, err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase))
	must(t, err)
	must(t, os.WriteFile(m.host.IdentityFile, pem.EncodeToMemory(block), 0o600))
}

func TestASecretForLoggingInAgainNeverReachesTheCommand(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "ssh")
	for _, flags := range []string{"--ssh=native", "--ssh=native -t", "--ssh=openssh", "--ssh=openssh -t"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			m := openSSHMachine(t, testhost.Options{})
			args := []string{"exec", m.target, "-o", "BatchMode=no", "-c", "echo started; head -n 1 >typed"}
			c := m.console(t, append(args, strings.Fields(flags)...)...)
			c.Await("started")
			m.lockKey(t, "sesame")
			c.Type("before ")
			c.Await("before")
			m.host.Cut()
			c.Await("assphrase for")
			logins := m.host.Logins()
			c.Enter("sesame")
			eventually(t, "awf has logged in", func() bool { return m.host.Logins() > logins })
			// Keys are dropped until the link is back.
			eventually(t, "the command has read a line", func() bool {
				c.Enter("after")
				return strings.Contains(c.Screen(), "exit 0, restored")
			})
			typed, err := os.ReadFile(filepath.Join(m.dir, "typed"))
			if string(typed) != "before after\n" || strings.Contains(c.Screen(), "sesame") {
				t.Errorf("the command read %q, %v, and the screen shows:\n%s", typed, err, c.Screen())
			}
		})
	}
}
