//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// shellIn runs a script in dir, with none of the user's settings for git.
func shellIn(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func TestSyncTwoWayReportsConflicts(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		src := t.TempDir()
		sync := func(code int, flags ...string) (stdout, stderr string) {
			t.Helper()
			args := append([]string{"sync", src, m.target + ":dst", "--two-way"}, flags...)
			return m.awf(t, args...).start().exits(code)
		}
		shellIn(t, src, "echo 1 >f; echo 1 >g")
		sync(0)
		shellIn(t, src, "echo here >f")
		shellIn(t, m.dir, "echo there >dst/f; rm dst/g")

		if stdout, _ := sync(1, "-n"); stdout != "delete "+src+"/g\n" {
			t.Errorf("the dry run printed %q", stdout)
		}
		stdout, stderr := sync(1, "--json")
		var report struct {
			Conflicts []string
			Changes   []struct{ Path, Action, Side string }
		}
		if err := json.Unmarshal([]byte(stdout), &report); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(report.Conflicts, []string{"f"}) || fmt.Sprint(report.Changes) != "[{g deleted source}]" {
			t.Errorf("it reported %s", stdout)
		}
		if !strings.Contains(stderr, "conflict: f ") || !strings.Contains(stderr, "--prefer") {
			t.Errorf("it printed %q", stderr)
		}

		sync(0, "--prefer", "destination")
		shellIn(t, src, `test "$(cat f)" = there`)
		sync(2, "--prefer", "mine")
	})
}

func TestSyncCompletesTheSideToPrefer(t *testing.T) {
	t.Parallel()
	offered, _ := localMachine(t).awf(t, "completion", "fish", "--", "sync", "a", "b", "--prefer", "").exits(0)
	wantAll(t, offered, "source", "destination")
}

func TestConflictOfAWatchIsListedAndWarnedOf(t *testing.T) {
	t.Parallel()
	m := inProcessMachine(t)
	src := m.syncSource(t)
	shellIn(t, m.dir, "mkdir dst; echo there >dst/f")
	m.detachSync(t, src, "--two-way").exits(0)
	if listed := m.syncs(t); len(listed) != 1 || !slices.Equal(listed[0].Conflicts, []string{"f"}) {
		t.Errorf("the syncs are %+v", listed)
	}
	stdout, stderr := m.script(t, "cat dst/f").exits(0)
	wantAll(t, stdout+stderr, "there", "awf: warning: sync s_", "has a conflict in f")
	m.awf(t, "syncs", "flush").exits(1)

	must(t, os.Remove(m.dir+"/dst/f"))
	if stdout, stderr := m.script(t, "cat dst/f").exits(0); stdout != "first" || stderr != "" {
		t.Errorf("once it was settled, a command printed %q and %q", stdout, stderr)
	}
	if listed := m.syncs(t); len(listed) != 1 || len(listed[0].Conflicts) > 0 {
		t.Errorf("once it was settled, the syncs are %+v", listed)
	}
}

func TestSyncTwoWayWatchFollowsQuickSwitchesOfBranch(t *testing.T) {
	testhost.Need(t, "git")
	if testing.Short() {
		t.Skip("it takes a second or more")
	}
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		src, dst := t.TempDir(), m.dir+"/dst"
		converge := func() {
			t.Helper()
			eventually(t, "the trees are the same", func() bool {
				return exec.Command("diff", "-r", "-x", ".git", src, dst).Run() == nil
			})
		}
		const branch = `git checkout -q --orphan %[1]s; git rm -qrf --ignore-unmatch .
			mkdir both only-%[1]s %[2]s; echo %[1]s >%[2]s/inner; echo %[1]s >%[3]s
			for i in $(seq 40); do echo %[1]s $i | tee both/$i >only-%[1]s/$i; done
			git add .; git -c user.name=test -c user.email=test@example.com commit -qm %[1]s`
		shellIn(t, src, "git init -q")
		shellIn(t, src, fmt.Sprintf(branch, "a", "x", "y"))
		shellIn(t, src, fmt.Sprintf(branch, "b", "y", "x"))

		p := m.awf(t, "sync", src, m.target+":dst", "--two-way", "--watch", "--gitignore").start()
		converge()
		shellIn(t, src, "for i in $(seq 25); do git checkout -q a; git checkout -q b; done; git checkout -q a")
		converge()
		shellIn(t, dst, "echo 1 >from-there")
		converge()
		shellIn(t, src, `git status --short; test "$(git status --porcelain)" = "?? from-there"`)

		p.signal(syscall.SIGINT)
		stdout, stderr := p.exits(130)
		if strings.TrimSpace(stderr) != "" {
			t.Errorf("it printed:\n%s", stderr)
		}
		if echoes := strings.Count(stdout, src) - strings.Count(stdout, src+"/from-there"); echoes > 0 {
			t.Errorf("it changed the checkout:\n%s", stdout)
		}
	})
}
