//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func TestSyncWatchFollowsQuickSwitchesOfBranch(t *testing.T) {
	testhost.Need(t, "git")
	if testing.Short() {
		t.Skip("it takes a second or more")
	}
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		src := t.TempDir()
		sh := func(script string) {
			t.Helper()
			cmd := exec.Command("sh", "-ec", script)
			cmd.Dir = src
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + src, "GIT_CONFIG_NOSYSTEM=1"}
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
		}
		const branch = `git checkout -q --orphan %[1]s; git rm -qrf --ignore-unmatch .
			mkdir both only-%[1]s %[2]s; echo %[1]s >%[2]s/inner; echo %[1]s >%[3]s
			for i in $(seq 60); do echo %[1]s $i | tee both/$i >only-%[1]s/$i; done
			git add .; git -c user.name=test -c user.email=test@example.com commit -qm %[1]s`
		sh("git init -q")
		sh(fmt.Sprintf(branch, "a", "x", "y"))
		sh(fmt.Sprintf(branch, "b", "y", "x"))
		sh("echo 1 >ready")

		p := m.awf(t, "sync", src, m.target+":dst", "--watch", "--gitignore", "--delete").start()
		m.number(t, "dst/ready")
		sh("for i in $(seq 25); do git checkout -q a; git checkout -q b; done; git checkout -q a; echo 2 >done")
		eventually(t, "the trees are the same", func() bool {
			return exec.Command("diff", "-r", "-x", ".git", src, m.dir+"/dst").Run() == nil
		})
		p.signal(syscall.SIGINT)
		_, stderr := p.exits(130)
		if strings.TrimSpace(stderr) != "" {
			t.Errorf("it printed:\n%s", stderr)
		}
	})
}
