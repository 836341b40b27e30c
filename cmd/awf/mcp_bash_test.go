//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var logPath = regexp.MustCompile(`/\S+/output\.log`)

func TestMCPBashLeavesTheBackgroundRunning(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		a := m.agent(t)
		m.put(t, "hold", "")
		m.put(t, "server", `while [ -e hold ]; do sleep 0.05; done; echo more && echo $$ >"$1"`)
		a.expect("bash", input{"command": "nohup sh server redirected >log 2>&1 &"}, `^.exit code 0`)
		a.expect("bash", input{"command": "sh server inheriting & echo ok"}, `^ok\n.exit code 0`)
		a.expect("task_list", nil, "No tasks")
		must(t, a.Close())

		must(t, os.Remove(filepath.Join(m.dir, "hold")))
		awaitGone(t, m.number(t, "redirected"))
		awaitGone(t, m.number(t, "inheriting"))
	})
}

func TestMCPBashSaysWhatToDoWithALongCommand(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		a := m.agent(t)
		for _, tool := range []string{"bash", "bash_bg"} {
			a.expect(tool, input{"command": "echo " + strings.Repeat("x", 1<<16)}, `^error.*a file with write`)
		}
	})
}

func TestMCPBashWorksWhereNoTaskCanBeKept(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		a := m.agent(t)
		log := a.expect("bash", input{"command": "seq 3000"}, "For the rest")
		store := filepath.Dir(filepath.Dir(logPath.FindString(log)))
		if !strings.HasPrefix(store, m.dir) {
			t.Fatalf("the store %s is not the test's own", store)
		}
		must(t, os.RemoveAll(store))
		must(t, os.WriteFile(store, nil, 0o600))
		defer os.Remove(store)

		a.expect("bash_bg", input{"command": "true"}, "^error.*cannot keep a task")
		a.expect("bash", input{"command": "echo out; echo err >&2; exit 3"}, `^out\nerr\n.exit code 3`)
		a.expect("bash", input{"command": "sleep 100", "timeout_ms": 1}, `^.timed-out: it ran for 1ms`)
		a.expect("bash", input{"command": "seq 3000"}, `3000\n.This is the end of 13893 bytes.*redirect`)
	})
}
