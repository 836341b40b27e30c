package main

import (
	"strings"
	"testing"
)

func TestDetachedRunIsRefusedInFrontOfTheUser(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", "def main(wf):\n  return nothing\n")
	if _, stderr := m.run(t, "--detach").exits(2); !strings.Contains(stderr, "w.star:2") {
		t.Errorf("stderr is %q", stderr)
	}

	m.put(t, "w.star", "def main(wf):\n  return 1\n")
	m.run(t).exits(0)
	if stdout, stderr := m.run(t, "--detach").exits(2); stdout != "" || !strings.Contains(stderr, "exists already") {
		t.Errorf("stdout is %q, and stderr %q", stdout, stderr)
	}
	if tasks, _ := m.awf(t, "task", "list", "local", "--json").exits(0); tasks != "" {
		t.Errorf("a task is left: %s", tasks)
	}
}
