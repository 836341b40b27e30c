//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func machineWithAliases(t *testing.T) *machine {
	m := localMachine(t)
	must(t, os.MkdirAll(m.dir+"/.ssh/more", 0o700))
	m.put(t, ".ssh/config", "Include more/* config\r\nHost=webfront \"db1\" *.corp !db2 # old\n  HostName nowhere\n")
	m.put(t, ".ssh/more/lab", "host labrat db1\n")
	m.put(t, "flow.star", "")
	m.put(t, "inv", "[web]\na\n[db]\nb\n")
	return m
}

func TestCandidates(t *testing.T) {
	t.Parallel()
	m := machineWithAliases(t)
	for line, want := range map[string]string{
		"ta":                           "task",
		"task st":                      "start stop",
		"help worker un":               "uninstall",
		"exec ":                        "db1 labrat webfront local",
		"exec -nC dir --json w":        "webfront",
		"exec db1,me@w":                "db1,me@webfront",
		"exec -F .ssh/more/lab ":       "db1 labrat local",
		"exec @":                       "",
		"exec @inv:":                   "@inv:all @inv:db @inv:ungrouped @inv:web",
		"exec @inv,!@inv:d":            "@inv,!@inv:db",
		"exec @inv,!w":                 "@inv,!webfront",
		"cp a @inv:w":                  "@inv:web:",
		"exec db1 ":                    "",
		"exec db1 --ti":                "--timeout",
		"exec db1 -- --ti":             "",
		"exec -i ":                     "<files>",
		"exec -J l":                    "labrat",
		"run flow.star --env l":        "labrat local",
		"cp a b w":                     "webfront: <files>",
		"cp a db1:":                    "",
		"completion ":                  "bash zsh fish",
		"no-such-command \xff -\xff x": "",
	} {
		stdout, _ := m.awf(t, append([]string{"completion", "--"}, strings.Split(line, " ")...)...).exits(0)
		var got []string
		for candidate := range strings.Lines(stdout) {
			got = append(got, strings.Fields(candidate)[0])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q offers %q, want %q", line, got, want)
		}
	}
}

// eachShell runs test in each shell, with completion set up and the user of newMachine.
func eachShell(t *testing.T, newMachine func(*testing.T) *machine, test func(*testing.T, *machine, *testhost.Tmux)) {
	for shell, start := range map[string][]string{
		"bash": {"--norc", `unset HISTFILE; eval "$(awf completion bash)"`},
		"zsh":  {"-f", `autoload compinit; compinit -u -D; eval "$(awf completion zsh)"`},
		"fish": {"--no-config", "set fish_autosuggestion_enabled 0; awf completion fish | source"},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			home, _ := m.script(t, `printf %s "$HOME"`).exits(0)
			// Without this directory, fish starts a program in the background to fill it.
			must(t, os.MkdirAll(home+"/.local/share/fish/generated_completions", 0o700))
			screen := testhost.StartTmux(t, home, m.env, testhost.Need(t, shell), start[0])
			screen.Enter(start[1] + "; echo 'rea''dy'")
			screen.Await("ready")
			test(t, m, screen)
		})
	}
}

func TestShellsComplete(t *testing.T) {
	t.Parallel()
	eachShell(t, machineWithAliases, func(_ *testing.T, _ *machine, screen *testhost.Tmux) {
		for typed, want := range map[string]string{
			"awf exe":         "awf exec .",
			"awf shell me@we": "awf shell me@webfront .",
			"awf cp x labr":   "awf cp x labrat:.",
			"awf cp x db1:fl": "awf cp x db1:fl.",
			"awf run fl":      "awf run flow.star .",
		} {
			screen.Type(typed + "\t.")
			screen.Await(want)
			screen.Press("C-u")
		}
	})
}

// heldMachine returns a machine whose target is a host's alias, with a held connection.
func heldMachine(t *testing.T) *machine {
	m := openSSHMachine(t, testhost.Options{})
	m.target = m.host.Alias
	m.awf(t, "connect", m.target).exits(0)
	t.Cleanup(func() {
		disconnect := exec.Command("awf", "disconnect", "--all")
		disconnect.Env = m.env
		must(t, disconnect.Run())
	})
	return m
}

func TestShellsQuoteRemoteNames(t *testing.T) {
	t.Parallel()
	eachShell(t, heldMachine, func(t *testing.T, m *machine, screen *testhost.Tmux) {
		const odd = " $(echo x) `echo y` '\"\\ !z *;:&"
		must(t, os.Mkdir(m.dir+"/dir one", 0o700))
		m.put(t, "dir one/f"+odd, "content")
		for i, typed := range []string{"di\t\t", "'dir o\t\t", `"dir one/f` + "\t"} {
			screen.Enter(fmt.Sprintf("awf cp %s:%s got%d; cat got%[3]d; echo ' number'%[3]d", m.target, typed, i))
			screen.Await(fmt.Sprint("content number", i))
		}
	})
}

func TestHostsNamesComplete(t *testing.T) {
	t.Parallel()
	m := heldMachine(t)
	must(t, os.Mkdir(m.dir+"/dir", 0o700))
	must(t, os.Symlink("dir", m.dir+"/link"))
	for _, name := range []string{"dir/a", "dir/.b", "dir/c\nd", "dir/\x1b[2J", "~"} {
		m.put(t, name, "")
	}
	m.task(t, "start", "--label", "build", "--wait", "1m", "-c", "true").exits(0)
	kept, _ := m.task(t, "start", "--label", "work", "--key", "shell:work", "-t", "-c", "cat").exits(0)
	defer func() { m.task(t, "stop", strings.TrimSpace(kept)).exits(0) }()

	check := func(line, want string) {
		t.Helper()
		words := strings.Split(strings.ReplaceAll(line, "HOST", m.target), " ")
		stdout, _ := m.awf(t, append([]string{"completion"}, words...)...).exits(0)
		if got := strings.Join(strings.Fields(stdout), " "); got != strings.ReplaceAll(want, "HOST", m.target) {
			t.Errorf("%q offers %q, want %q", line, got, want)
		}
	}
	logins := m.host.Logins()
	check("zsh -- ls HOST:", "HOST:dir/ HOST:link/")
	check("zsh -- cp x HOST:~/link/", "HOST:~/link/a")
	check("zsh -- sync HOST:dir/.", "HOST:dir/.b")
	check("zsh -- ls HOST:absent/", "")
	check("zsh -- task wait HOST ", "build work")
	check("zsh -- task attach HOST ", "work")
	check("zsh -- shell HOST --keep ", "work")
	check("zsh -- ls --sudo HOST:", "") // No such connection is held.
	check("-- ls HOST:", "")
	if m.host.Logins() != logins {
		t.Error("completion logged in")
	}

	m.host.Stall()
	defer m.host.Cut()
	check("zsh -- ls HOST:", "")
}
