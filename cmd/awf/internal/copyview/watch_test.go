package copyview

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/internal/testkit/testhost"
)

// watchFixture is a running watch from src to dst, in a directory of its own.
type watchFixture struct {
	*testing.T
	dir            string
	job            *Job
	stdout, stderr bytes.Buffer
	// stop ends the watch, after which its output may be read.
	stop func()
}

func startWatch(t *testing.T, opts envs.CopyOptions, setup string) *watchFixture {
	f := &watchFixture{T: t, dir: t.TempDir()}
	f.sh("mkdir src; " + setup)
	env, err := local.New(local.Options{})
	if err != nil {
		t.Fatal(err)
	}
	f.job = &Job{Call: &cli.Call{App: &cli.App{}}, Options: opts}
	f.job.Stdout, f.job.Stderr = &f.stdout, &f.stderr

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer env.Close()
		err := f.job.Watch(ctx, envs.Location{Env: env, Path: f.dir + "/src"},
			envs.Location{Env: env, Path: f.dir + "/dst"})
		if ctx.Err() == nil {
			t.Errorf("the watch ended: %v", err)
		}
	}()
	f.stop = func() {
		cancel()
		<-ended
	}
	t.Cleanup(f.stop)
	f.after("true")
	return f
}

func (f *watchFixture) sh(script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

// after runs a script, and flushes.
func (f *watchFixture) after(script string) {
	f.Helper()
	f.sh(script)
	if err := f.job.Flush(f.Context()); err != nil {
		f.Fatal(err)
	}
}

func (f *watchFixture) shows(script, want string) {
	f.Helper()
	if got := f.sh(script); got != want {
		f.Fatalf("%s: got %q, want %q", script, got, want)
	}
}

func (f *watchFixture) holds(want string) {
	f.Helper()
	f.shows("cd dst; find . ! -name . | cut -c3- | LC_ALL=C sort", want)
}

func TestFlushSeesEveryEarlierChange(t *testing.T) {
	f := startWatch(t, envs.CopyOptions{}, "echo 00 >src/f")
	for round := range 50 {
		content := fmt.Appendf(nil, "%02d", round)
		if err := os.WriteFile(f.dir+"/src/f", content, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := f.job.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(f.dir + "/dst/f"); !bytes.Equal(got, content) {
			t.Fatalf("got %q, want %q", got, content)
		}
	}
}

func TestWatchLeavesOtherChangesAloneAndNamesItsOwn(t *testing.T) {
	f := startWatch(t, envs.CopyOptions{Delete: true}, "mkdir src/d; touch src/d/mine src/d/theirs src/old")
	f.after("echo edited >dst/d/theirs; touch dst/d/built; echo new >src/d/mine; rm src/old")
	f.holds("d d/built d/mine d/theirs")
	f.shows("cat dst/d/mine dst/d/theirs", "new edited")

	f.stop()
	_, later, _ := strings.Cut(f.stdout.String(), "failed\n")
	if !strings.Contains(later, "copied  d/mine\n") || !strings.Contains(later, "deleted old\n") {
		t.Errorf("it printed:\n%s", &f.stdout)
	}
}

func TestWatchFollowsDirectoriesAndFilters(t *testing.T) {
	opts := envs.CopyOptions{Delete: true, Filter: envs.Filter{Exclude: []string{"/b/*.log"}}}
	f := startWatch(t, opts, "mkdir -p src/a/deep; touch src/a/deep/f src/a/x.log")
	f.after("mv src/a src/b")
	f.holds("b b/deep b/deep/f")
	f.after("touch dst/b/deep/built; rm -r src/b/deep; touch src/b/deep")
	f.holds("b b/deep")
	f.after("rm src/b/deep; mkdir src/b/deep; touch src/b/deep/g")
	f.holds("b b/deep b/deep/g")
	f.after("touch dst/b/kept.log; rm -r src/b")
	f.holds("b b/kept.log")
}

func TestWatchLooksAtEverythingOnlyIfIgnoreRulesChange(t *testing.T) {
	testhost.Need(t, "git")
	opts := envs.CopyOptions{Delete: true, Filter: envs.Filter{Gitignore: true}}
	f := startWatch(t, opts, "cd src; git init -q; echo '*.o' >.gitignore; touch f a.o b.o")
	f.after("echo edited >dst/f; git -C src add f; git -C src add -f a.o")
	f.holds(".gitignore a.o f")
	f.shows("cat dst/f", "edited")
	f.after(": >src/.gitignore")
	f.holds(".gitignore a.o b.o f")
}

func TestWatchTakesASaveOfTheSameIgnoreRulesForNoChange(t *testing.T) {
	opts := envs.CopyOptions{Delete: true, Filter: envs.Filter{Gitignore: true}}
	f := startWatch(t, opts, "cd src; echo '*.o' >.gitignore; touch f a.o")
	f.after("echo edited >dst/f; touch dst/built; touch src/.gitignore")
	f.after("cp src/.gitignore saved; mv saved src/.gitignore")
	f.holds(".gitignore built f")
	f.shows("cat dst/f", "edited")
	f.after("echo '*.x' >saved; touch -r src/.gitignore saved; mv saved src/.gitignore")
	f.holds(".gitignore a.o f")
}

func TestWatchKeepsALowerGitignoreToItsDirectory(t *testing.T) {
	t.Parallel()
	opts := envs.CopyOptions{Delete: true, Filter: envs.Filter{Gitignore: true}}
	f := startWatch(t, opts,
		"cd src; mkdir -p d/e; echo modules >.gitignore; echo '*.o' >d/.gitignore; touch f d/e/a.o")
	f.sh("echo edited >dst/f; touch dst/built")
	f.after("mkdir -p src/modules/m; touch src/modules/m/.gitignore")
	f.after("mkdir src/cache; echo '*' >src/cache/.gitignore; touch src/cache/entry")
	f.after("rm -r src/modules src/cache")
	f.holds(".gitignore built d d/.gitignore d/e f")
	f.after("rm src/d/.gitignore")
	f.holds(".gitignore built d d/e d/e/a.o f")
	f.shows("cat dst/f", "edited")
}

func TestWatchSendsAReplacementOfTheSameSizeAndTime(t *testing.T) {
	t.Parallel()
	f := startWatch(t, envs.CopyOptions{}, "cd src; mkdir a b; echo old >a/f; echo new >b/f; touch -r a/f b/f")
	f.after("mv src/a gone; mv src/b src/a")
	f.shows("cat dst/a/f", "new")
}

func TestWatchRetriesFailuresAndDeletesOnlyThen(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can read everything")
	}
	f := startWatch(t, envs.CopyOptions{Delete: true}, "touch src/old")
	f.sh("echo 1 >secret; chmod 0 secret; mv secret src/secret; rm src/old")
	for range 2 {
		if err := f.job.Flush(t.Context()); err == nil {
			t.Fatal("the flush succeeded")
		}
	}
	f.shows("ls dst/old", "dst/old")
	f.after("chmod 600 src/secret")
	f.holds("secret")

	f.stop()
	if count := strings.Count(f.stderr.String(), "src/secret:"); count != 1 {
		t.Errorf("it printed:\n%s", &f.stderr)
	}
}

func TestWatchDeletesNothingWhileTheSourceIsNewAndEmpty(t *testing.T) {
	f := startWatch(t, envs.CopyOptions{Delete: true}, "touch src/a src/b")
	f.after("mkdir empty; mv src gone; mv empty src")
	f.holds("a b")
	f.after("touch src/c")
	f.holds("c")
}

func TestWatchLeavesOutADestinationWithinTheSource(t *testing.T) {
	f := startWatch(t, envs.CopyOptions{}, "mkdir src/out; ln -s src/out dst; touch src/a")
	f.after("echo 1 >src/a")
	f.after("true")
	f.after("true")
	f.holds("a")
}
