package envtest_test

import (
	"context"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/testkit/testhost"
)

// watchInNamespace watches "d" through a worker whose inotify limits and mounts
// are its own, after running setup there.
func watchInNamespace(t *testing.T, setup string, opts envs.WatchOptions) (envs.ExecutionEnv, envs.Watcher) {
	unshare := strings.Fields(testhost.Unshare(t))
	env, _ := workerProcess(t, exec.Command(unshare[0], append(unshare[1:], os.Args[0])...))
	sh(t, env, "mkdir d; "+setup)
	w, err := env.Watch(t.Context(), []envs.WatchTarget{{Path: "d", Recursive: true}}, opts)
	must(t, err)
	return env, w
}

// awaitChange runs a script, and reports whether an overflow came with or before name.
func awaitChange(t *testing.T, env envs.ExecutionEnv, w envs.Watcher, script, name string) (overflow bool) {
	t.Helper()
	sh(t, env, script)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		changes, err := w.Next(ctx)
		must(t, err)
		overflow = overflow || changes.Overflow
		if slices.Contains(changes.Paths, path.Join(env.Info().Dir, name)) {
			return overflow
		}
	}
}

func wantMode(t *testing.T, w envs.Watcher, want envs.WatchMode) {
	t.Helper()
	if got := w.Mode(); got != want {
		t.Fatalf("the mode is %s, want %s", got, want)
	}
}

var quickWatch = envs.WatchOptions{Interval: 10 * time.Millisecond}

func TestWatchPollsOnceWatchesRunOut(t *testing.T) {
	t.Parallel()
	env, w := watchInNamespace(t, "echo 3 >/proc/sys/user/max_inotify_watches", quickWatch)
	wantMode(t, w, envs.WatchNative)
	if !awaitChange(t, env, w, "mkdir -p a/b/c/d; touch a/b/c/d/file; mv a d", "d/a/b/c/d/file") {
		t.Error("the switch came without an overflow")
	}
	wantMode(t, w, envs.WatchPolling)
	awaitChange(t, env, w, "touch d/a/b/c/d/later", "d/a/b/c/d/later")

	// It has given its watches back.
	other, err := env.Watch(t.Context(), []envs.WatchTarget{{Path: "d"}}, quickWatch)
	must(t, err)
	wantMode(t, other, envs.WatchNative)
}

func TestWatchPollsFromTheStartWithoutWatches(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"max_inotify_watches", "max_inotify_instances"} {
		env, w := watchInNamespace(t, "echo 0 >/proc/sys/user/"+limit, quickWatch)
		wantMode(t, w, envs.WatchPolling)
		if awaitChange(t, env, w, "touch d/file", "d/file") {
			t.Error("an overflow, though nothing was missed")
		}
	}
}

func TestWatchReleasesDirectoriesThatLeave(t *testing.T) {
	t.Parallel()
	env, w := watchInNamespace(t, "echo 3 >/proc/sys/user/max_inotify_watches", envs.WatchOptions{Interval: time.Hour})
	for _, name := range []string{"a", "b", "c"} {
		awaitChange(t, env, w, "mkdir -p d/"+name+"/sub; touch d/"+name+"/sub/file", "d/"+name+"/sub/file")
		awaitChange(t, env, w, "mv d/"+name+" .; touch d/left-"+name, "d/left-"+name)
	}
	wantMode(t, w, envs.WatchNative)
}

func TestWatchCoversMounts(t *testing.T) {
	t.Parallel()
	env, w := watchInNamespace(t, "mkdir d/a d/twin d/later; mount --bind d/a d/twin", quickWatch)
	awaitChange(t, env, w, "touch d/a/1", "d/twin/1")
	awaitChange(t, env, w, "touch d/twin/2", "d/a/2")
	awaitChange(t, env, w, "mount -t tmpfs none d/later; touch d/later/3", "d/later/3")
	wantMode(t, w, envs.WatchNative)
}
