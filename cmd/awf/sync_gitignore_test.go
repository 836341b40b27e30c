//go:build unix

package main

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func TestSyncWatchFollowsWhatGitTracks(t *testing.T) {
	git := testhost.Need(t, "git")
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		// The index lies outside the directory that is synced.
		top := t.TempDir()
		must(t, exec.Command(git, "-C", top, "init", "--quiet").Run())
		must(t, os.MkdirAll(top+"/src/build", 0o700))
		must(t, os.WriteFile(top+"/.gitignore", []byte("build\n"), 0o600))
		must(t, os.WriteFile(top+"/src/build/included", []byte("1\n"), 0o600))
		must(t, os.WriteFile(top+"/src/build/forced", []byte("2\n"), 0o600))

		p := m.awf(t, "sync", top+"/src", m.target+":dst", "--watch", "--gitignore", "--include", "included").start()
		m.number(t, "dst/build/included")
		_, err := os.Stat(m.dir + "/dst/build/forced")
		if err == nil {
			t.Error("an ignored file was copied")
		}
		must(t, exec.Command(git, "-C", top, "add", "--force", "src/build/forced").Run())
		m.number(t, "dst/build/forced")
		p.signal(syscall.SIGINT)
		p.exits(130)
	})
}
