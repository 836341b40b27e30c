//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// console is a terminal in which a user runs awf once.
type console struct {
	*testhost.Tmux
	t *testing.T
	m *machine
}

// aroundAwf runs awf, says how that left the terminal, and reads one more line.
const aroundAwf = `before=$(stty -g)
sh -c 'echo $$ >awf.pid; exec awf "$@"' sh "$@"
code=$?
[ "$(stty -g)" = "$before" ] && echo "exit $code, restored"
read -r line; echo "then came $line"; read -r line`

func (m *machine) console(t *testing.T, args ...string) console {
	argv := append([]string{"env", "SHELL=/bin/sh", "sh", "-c", aroundAwf, "sh"}, args...)
	return console{testhost.StartTmux(t, m.dir, m.env, argv...), t, m}
}

// shell returns once the login shell has shown its prompt.
func (m *machine) shell(t *testing.T, flags ...string) console {
	must(t, os.WriteFile(filepath.Join(m.dir, ".profile"), []byte("PS1='there> '; echo $$ >~/shell.pid\n"), 0o600))
	c := m.console(t, append([]string{"shell", m.target}, flags...)...)
	c.Await("there>")
	return c
}

// modes names the modes that spoil changes, as far as tmux tells them.
func (c console) modes() string {
	return c.Format("alternate=#{alternate_on} cursor=#{cursor_flag} " +
		"mouse=#{mouse_any_flag}#{mouse_sgr_flag} keypad=#{keypad_flag} top=#{scroll_region_upper}")
}

// spoil leaves the terminal as a full-screen program has it.
func (c console) spoil() {
	c.t.Helper()
	c.Enter(`printf '\033[?1049h\033[?25l\033[?1002;1006;2004h\033=\033[3;20r%s\n' full-"screen"`)
	c.Await("full-screen")
	if got := c.modes(); got != "alternate=1 cursor=0 mouse=11 keypad=1 top=2" {
		c.t.Fatalf("the modes are %s", got)
	}
}

// ends checks awf's exit code, the terminal, and that the next reader gets the keys.
func (c console) ends(code int) {
	c.t.Helper()
	c.Await(fmt.Sprintf("exit %d, restored", code))
	if got := c.modes(); got != "alternate=0 cursor=1 mouse=00 keypad=0 top=0" {
		c.t.Errorf("the modes were left as %s", got)
	}
	c.Enter("more keys")
	c.Await("then came more keys")
}

func TestShellIsALoginShellOnATerminal(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		must(t, os.Mkdir(filepath.Join(m.dir, "sub"), 0o700))
		c := m.shell(t, "-C", "sub", "-e", "GIVEN=a b")
		c.Enter(`echo "$TERM $(stty size) ${PWD##*/} $GIVEN"`)
		c.Await("screen 30 100 sub a b")

		c.Enter(`sh -c 'trap "stty size; exit" WINCH; echo wait""ing; while :; do sleep 0.05; done'`)
		c.Await("waiting")
		c.Resize(41, 123)
		c.Await("41 123")

		c.Enter(`sh -c 'echo sleep""ing; exec sleep 600'`)
		c.Await("sleeping")
		c.Press("C-c")
		c.Await("^C")
		c.Enter(`echo "status $?"`)
		c.Await("status 130")

		c.Enter("exit 7")
		c.ends(7)
	})
}

func TestFullScreenEditor(t *testing.T) {
	t.Parallel()
	vi := testhost.Need(t, "vi")
	eachMachine(t, func(t *testing.T, m *machine) {
		c := m.console(t, "exec", m.target, "-t", "--", vi, "notes")
		rows := func(n int) func() bool { return func() bool { return strings.Count(c.Screen(), "\n~") == n-2 } }
		eventually(t, "the editor fills the screen", rows(30))
		c.Resize(40, 90)
		eventually(t, "the editor fills the larger screen", rows(40))
		c.Type("ione\r~~two\x1b")
		c.Await("~two")
		c.Enter(":wq")
		c.ends(0)
		if notes, err := os.ReadFile(filepath.Join(m.dir, "notes")); string(notes) != "one\n~two\n" {
			t.Errorf("the file holds %q, %v", notes, err)
		}
	})
}

func TestTerminalIsRestoredHoweverTheShellEnds(t *testing.T) {
	t.Parallel()
	signal := func(file string, sig syscall.Signal) func(console) {
		return func(c console) { must(c.t, syscall.Kill(c.m.number(c.t, file), sig)) }
	}
	for _, ending := range []struct {
		name  string
		each  func(*testing.T, func(*testing.T, *machine))
		cause func(console)
		code  int
		says  string
	}{
		{"exit", eachMachine, func(c console) { c.Enter("exit") }, 0, ""},
		{"killed", eachMachine, signal("shell.pid", syscall.SIGKILL), 137, ""},
		{"TERM", eachMachine, signal("awf.pid", syscall.SIGTERM), 143, ""},
		{"HUP", eachMachine, signal("awf.pid", syscall.SIGHUP), 129, ""},
		{"escape", eachMachine, func(c console) { c.Type("~.") }, 255, "disconnected"},
		{"lost", eachHost, func(c console) { c.m.host.Cut() }, 255, "connection lost"},
		{"stuck", eachHost, func(c console) {
			c.m.host.Stall()
			c.Type("hello?\r~.")
			c.Await("exit 255")
			c.m.host.Cut()
		}, 255, "disconnected"},
	} {
		t.Run(ending.name, func(t *testing.T) {
			t.Parallel()
			ending.each(t, func(t *testing.T, m *machine) {
				if ending.name == "lost" {
					m.env = append(m.env, "AWF_RESUME=0")
				}
				c := m.shell(t)
				c.spoil()
				ending.cause(c)
				c.ends(ending.code)
				c.Await(ending.says)
				awaitGone(t, m.number(t, "shell.pid"))
			})
		})
	}
}

func TestClosedWindowLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		c := m.shell(t)
		c.Enter("sh -c 'echo $$ >job.pid; exec sleep 600'")
		job := m.number(t, "job.pid")
		c.HangUp()
		for _, pid := range []int{job, m.number(t, "shell.pid"), m.number(t, "awf.pid")} {
			awaitGone(t, pid)
		}
	})
}

func TestEveryShellLogsIn(t *testing.T) {
	t.Parallel()
	for shell, profile := range map[string]string{
		"bash": ".bash_profile", "zsh": ".zprofile", "tcsh": ".login", "fish": ".config/fish/config.fish",
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			if shell != "bash" {
				testhost.SkipIfShort(t, "it starts a shell that is slow in a new home")
			}
			m := localMachine(t)
			m.env = append(m.env, "SHELL="+testhost.Need(t, shell))
			line := "echo logged in\n"
			if shell == "fish" {
				line = "status is-login; and " + line
			}
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(m.dir, profile)), 0o700))
			must(t, os.WriteFile(filepath.Join(m.dir, profile), []byte(line), 0o600))
			p := m.awf(t, "shell", "local")
			p.Stdin = strings.NewReader("exit 3\n")
			if stdout, _ := p.exits(3); !strings.Contains(stdout, "logged in") {
				t.Errorf("stdout is %q", stdout)
			}
		})
	}
}
