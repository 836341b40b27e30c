package envs_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/internal/testkit/testhost"
)

func TestSyncOfTrackedAndIncludedFiles(t *testing.T) {
	testhost.Need(t, "git")
	t.Parallel()
	dir := t.TempDir()
	sh := func(script string) {
		t.Helper()
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = dir
		cmd.Env = append(cmd.Environ(), "HOME="+dir, "XDG_CONFIG_HOME="+dir, "GIT_CONFIG_NOSYSTEM=1")
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
	}
	from := envs.Location{Env: testenv.Remote(t), Path: dir + "/src"}
	to := envs.Location{Env: testenv.Remote(t), Path: dir + "/dst"}
	syncs := func(want ...string) {
		t.Helper()
		var got []string
		_, err := envs.Sync(t.Context(), from, to, envs.CopyOptions{
			Filter: envs.Filter{Gitignore: true, Include: []string{"*.env"}},
			Delete: true,
			OnChange: func(c envs.Change) {
				// Directories have no dot in their names, and change with what they hold.
				if c.Action != envs.ActionCopied || c.Path != "." && strings.Contains(c.Path, ".") {
					got = append(got, string(c.Action)+" "+c.Path)
				}
			},
		})
		slices.Sort(got)
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}

	sh(`mkdir -p src/build/deep src/build/junk src/cache/x src/cache/y; cd src; git init -q
		printf 'build\ncache\n*.log\n' >.gitignore
		touch a.log b.log build/deep/kept.o build/deep/other.o build/junk/j.o cache/x/a.env cache/y/b.bin
		git add -f a.log build/deep/kept.o`)
	syncs("copied .gitignore", "copied a.log", "copied build/deep/kept.o", "copied cache/x/a.env")
	sh("test ! -e dst/build/junk; test ! -e dst/cache/y")
	syncs()

	sh("touch dst/own.log dst/build/deep/own.o; rm -r src/a.log src/build src/cache")
	syncs("deleted a.log", "deleted build/deep/kept.o", "deleted cache/x/a.env")
	sh("test -e dst/own.log; test -e dst/build/deep/own.o")

	// Only the source's rules protect this directory.
	sh("echo empty >src/.git/info/exclude; mkdir dst/empty")
	syncs()

	sh("echo damaged >src/.git/index; touch src/a.log dst/extra")
	_, err := envs.Sync(t.Context(), from, to, envs.CopyOptions{Filter: envs.Filter{Gitignore: true}, Delete: true})
	if err == nil || !strings.Contains(err.Error(), "src/.git/index: it is damaged") {
		t.Errorf("with a damaged index: %v", err)
	}
	sh("test -e dst/extra")
}
