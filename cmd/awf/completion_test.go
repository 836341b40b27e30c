package main

import (
	"os"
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
		"exec db1 ":                    "",
		"exec db1 --ti":                "--timeout",
		"exec db1 -- --ti":             "",
		"exec -i ":                     "<files>",
		"exec -J l":                    "labrat",
		"run flow.star --env l":        "labrat local",
		"cp a b w":                     "webfront: <files>",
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

func TestShellsComplete(t *testing.T) {
	t.Parallel()
	for shell, start := range map[string][]string{
		"bash": {"--norc", `unset HISTFILE; eval "$(awf completion bash)"`},
		"zsh":  {"-f", `autoload compinit; compinit -u -D; eval "$(awf completion zsh)"`},
		"fish": {"--no-config", "set fish_autosuggestion_enabled 0; awf completion fish | source"},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			m := machineWithAliases(t)
			// Without this directory, fish starts a program in the background to fill it.
			must(t, os.MkdirAll(m.dir+"/.local/share/fish/generated_completions", 0o700))
			screen := testhost.StartTmux(t, m.dir, m.env, testhost.Need(t, shell), start[0])
			screen.Enter(start[1] + "; echo 'rea''dy'")
			screen.Await("ready")
			for typed, want := range map[string]string{
				"awf exe":         "awf exec .",
				"awf shell me@we": "awf shell me@webfront .",
				"awf cp x labr":   "awf cp x labrat:.",
				"awf run fl":      "awf run flow.star .",
			} {
				screen.Type(typed + "\t.")
				screen.Await(want)
				screen.Press("C-u")
			}
		})
	}
}
