//go:build unix

package main

import (
	"encoding/json"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// TestREADME replays its transcripts, in order, with one server as every web host.
func TestREADME(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	must(t, err)
	host := testhost.OpenSSH(t, testhost.Options{})
	config, err := os.ReadFile(host.ConfigFile)
	must(t, err)
	must(t, os.WriteFile(host.ConfigFile, []byte(strings.Replace(string(config), host.Alias, "web*", 1)), 0o600))
	m := remoteMachine(t, host)
	m.target, m.dir = "web1", t.TempDir()
	must(t, os.CopyFS(m.dir+"/examples", os.DirFS("../../examples")))

	play := map[string]func(line string) string{
		"$": func(line string) string {
			output, _ := m.command(t, "sh", "-c", "exec 2>&1; "+line).exits(0)
			return output
		},
		">": func(line string) string {
			tool, arguments, _ := strings.Cut(line, " ")
			var in input
			must(t, json.Unmarshal([]byte(arguments), &in))
			return m.agent(t).call(t.Context(), tool, in)
		},
	}
	comparable := func(output string) string {
		output = strings.ReplaceAll(output, host.Home, "/home/me")
		return strings.ReplaceAll(strings.ToLower(taskID.ReplaceAllString(strings.TrimSpace(output), "ID")),
			"linux", runtime.GOOS)
	}
	steps := regexp.MustCompile("(?m)^([$>]) (.*)\n((?:[^$>`].*\n)*)").FindAllStringSubmatch(string(readme), -1)
	for _, step := range steps {
		if got := play[step[1]](step[2]); comparable(got) != comparable(step[3]) {
			t.Errorf("%s printed\n%s\nand the README says\n%s", step[2], got, step[3])
		}
	}
	if len(steps) < 10 {
		t.Errorf("only %d steps were found", len(steps))
	}
}
