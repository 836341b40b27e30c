package envtest

import (
	"context"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/envs"
)

var watchCases = []testCase{
	watchReportsEveryKindOfChange,
	watchFlushes,
	watchCoversBeforeItReturns,
	watchDescendsOnlyIfAsked,
	watchLeavesOutExcludedNames,
	watchAwaitsMissingTargets,
	watchSurvivesRenameOver,
	watchSurvivesItsParent,
	watchSurvivesItsTarget,
	watchSeesFullDirectoriesArrive,
	watchFollowsRenamedDirectories,
	watchFollowsOnlyTheTargetsLinks,
	watchTargetsMayOverlap,
	watchSeesWritesByAnotherLink,
	watchSeesDirectoriesOpenUp,
	watchOverflowsForASlowCaller,
	watchOutlivesACancelledNext,
	watchDeliversNothingAfterItsEnd,
	watchRefusesBadArguments,
}

// A watchFixture is a fixture for one mode.
type watchFixture struct {
	*fixture
	opts envs.WatchOptions
}

// inBothModes gives a native watcher so long an interval that only the kernel can
// tell it of a change.
func (f *fixture) inBothModes(check func(watchFixture)) {
	for mode, opts := range map[envs.WatchMode]envs.WatchOptions{
		envs.WatchNative:  {Interval: time.Hour},
		envs.WatchPolling: {Interval: briefly, Poll: true},
	} {
		f.Run(string(mode), func(t *testing.T) {
			inMode := newFixture(t, f.env, f.open, f.beside)
			if !opts.Poll {
				inMode.skipOnWindows("a watch on Windows always polls")
			}
			check(watchFixture{inMode, opts})
		})
	}
}

const briefly = 10 * time.Millisecond

type watcher struct {
	envs.Watcher
	f watchFixture
	// seen holds every path so far, relative to the fixture's directory.
	seen []string
}

func tree(dir string) envs.WatchTarget { return envs.WatchTarget{Path: dir, Recursive: true} }

func (f watchFixture) watch(targets ...envs.WatchTarget) *watcher {
	f.Helper()
	w, err := f.env.Watch(f.ctx, targets, f.opts)
	f.ok(err)
	f.Cleanup(func() { w.Close() })
	equal(f.fixture, w.Mode() == envs.WatchPolling, f.opts.Poll)
	return &watcher{Watcher: w, f: f}
}

func (w *watcher) next() (paths []string, overflow bool) {
	w.f.Helper()
	changes, err := w.Next(w.f.ctx)
	if err != nil {
		w.f.Fatalf("%v, after seeing %.500q", err, w.seen)
	}
	equal(w.f.fixture, changes.Paths, slices.Compact(slices.Sorted(slices.Values(changes.Paths))))
	for _, p := range changes.Paths {
		rest, within := strings.CutPrefix(p, w.f.dir)
		equal(w.f.fixture, within, true)
		paths = append(paths, path.Clean("."+rest))
	}
	w.seen = append(w.seen, paths...)
	return paths, changes.Overflow
}

// sees runs a script, and waits until all of want have been named.
func (w *watcher) sees(text string, want ...string) {
	w.f.Helper()
	w.drain()
	w.f.sh(text)
	for len(want) > 0 {
		paths, overflow := w.next()
		equal(w.f.fixture, overflow, false)
		want = slices.DeleteFunc(want, func(p string) bool { return slices.Contains(paths, p) })
	}
}

// drain takes the changes that are still arriving, so that the next step does not mistake
// them for its own.
func (w *watcher) drain() {
	for {
		ctx, cancel := context.WithTimeout(w.f.ctx, 4*briefly)
		changes, err := w.Next(ctx)
		cancel()
		if err != nil {
			return
		}
		for _, p := range changes.Paths {
			w.seen = append(w.seen, strings.TrimPrefix(p, w.f.dir+"/"))
		}
	}
}

func (w *watcher) neverSaw(part string) {
	w.f.Helper()
	if slices.ContainsFunc(w.seen, func(p string) bool { return strings.Contains(p, part) }) {
		w.f.Fatalf("%q is in %q", part, w.seen)
	}
}

func watchFlushes(f *fixture) {
	for _, poll := range []bool{false, true} {
		w, err := f.env.Watch(f.ctx, []envs.WatchTarget{tree(".")}, envs.WatchOptions{Poll: poll, Interval: time.Hour})
		f.ok(err)
		changes, err := w.Flush(f.ctx)
		f.ok(err)
		equal(f, len(changes.Paths), 0)

		// Writes of one size, in quick succession, may leave the file's times as they were.
		for round := range 10 {
			f.ok(envs.WriteFile(f.ctx, f.env, "file", []byte{byte(round)}))
			changes, err = w.Flush(f.ctx)
			f.ok(err)
			equal(f, slices.Contains(changes.Paths, f.dir+"/file"), true)
		}
		f.ok(w.Close())
		f.fails(errOf(w.Flush(f.ctx)), envs.ErrAborted)
	}
}

func watchReportsEveryKindOfChange(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		w := f.watch(tree("."))
		w.sees("echo 1 >a; touch b; mkdir d", "a", "b", "d")
		if !f.onWindows() {
			w.sees("ln -s a l; mkfifo p", "l", "p")
			w.sees("touch -r a b; echo 2 >a; touch -r b a", "a") // the same size and time
			w.sees("chmod 600 a; chmod 700 d .", "a", "d", ".")
		}
		w.sees("touch -t 200001010000 a d", "a", "d")
		w.sees("mv a d/c; rm b", "a", "b", "d/c")
		w.sees("rm -r d; touch d", "d", "d/c")
		w.sees("touch brief; rm brief", map[bool]string{false: "brief", true: "."}[f.opts.Poll])
		if f.env.Info().OS != "darwin" && !f.onWindows() { // whose names must be Unicode
			w.sees(`touch "$(printf 'x\377\ny')"`, "x\xff\ny")
		}
	})
}

func watchCoversBeforeItReturns(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		for range 10 {
			f.write("a/b/c/file", "1")
			w := f.watch(tree("a"))
			f.ok(f.env.Write(f.ctx, "a/b/c/file", strings.NewReader("2"), envs.WriteOptions{How: envs.WriteAt}))
			for !slices.Contains(w.seen, "a/b/c/file") {
				w.next()
			}
			f.ok(w.Close())
		}
	})
}

func watchDescendsOnlyIfAsked(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		f.sh("mkdir -p d/old; touch file")
		w := f.watch(envs.WatchTarget{Path: "d"}, envs.WatchTarget{Path: "file"})
		w.sees("mkdir d/new; touch d/old/deep d/new/deep sibling d/a; echo >file", "d/new", "d/a", "file")
		w.sees("touch d/last", "d/last")
		w.neverSaw("deep")
		w.neverSaw("sibling")
	})
}

func watchLeavesOutExcludedNames(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		f.sh("mkdir -p .top/build .top/.git")
		w := f.watch(envs.WatchTarget{Path: ".top", Recursive: true, Exclude: []string{"build", "*.log"},
			SkipHidden: true})
		w.sees("cd .top; mkdir -p d/build; touch build/x d/build/x .git/x d/.git a.log d/b.log d/kept", ".top/d/kept")
		w.sees("rm -r .top/d", ".top/d/kept")
		for _, name := range []string{"build", ".git", ".log"} {
			w.neverSaw(name)
		}
	})
}

func watchAwaitsMissingTargets(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		f.sh("touch blocker")
		w := f.watch(tree("a/b/c"), tree("blocker/file"))
		w.sees("mkdir a")
		w.sees("mkdir -p a/b/c/d; touch a/b/c/d/e", "a/b/c", "a/b/c/d", "a/b/c/d/e")
		w.sees("rm blocker; mkdir blocker; touch blocker/file", "blocker/file")
	})
}

func watchSurvivesRenameOver(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		f.write("file", "0")
		w := f.watch(envs.WatchTarget{Path: "file"})
		w.sees("echo 1 >new; mv new file", "file")
		w.sees("mv file file~; echo 2 >file; rm file~", "file")
		w.sees("echo 3 >>file", "file")
	})
}

func watchSurvivesItsParent(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		f.opts.Interval = briefly
		f.sh("mkdir -p a/b/dir; touch a/b/file a/b/dir/x")
		w := f.watch(tree("a/b/dir"), tree("a/b/file"))
		w.sees("mv a old", "a/b/dir", "a/b/dir/x", "a/b/file")
		w.sees("touch old/b/dir/stray; mkdir -p a/b/dir; touch a/b/file a/b/dir/y", "a/b/file", "a/b/dir/y")
		w.sees("rm -r a; mkdir -p a/b/dir; touch a/b/dir/z", "a/b/file", "a/b/dir/y", "a/b/dir/z")
		w.sees("touch a/b/file; echo >a/b/dir/z", "a/b/file", "a/b/dir/z")
		w.neverSaw("stray")
	})
}

func watchSurvivesItsTarget(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		f.sh("mkdir -p d/sub")
		w := f.watch(tree("d"))
		w.sees("rm -r d; mkdir -p d/sub; touch d/sub/a", "d/sub/a") // often with the same inodes
		w.sees("mv d e; mv e d; touch d/b", "d/b")
		w.sees("touch d/c d/sub/c", "d/c", "d/sub/c")
		w.sees("mv d e", "d", "d/sub/a")
		w.sees("mv e d", "d", "d/sub/a")
	})
}

func watchSeesFullDirectoriesArrive(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		f.sh("mkdir -p d full/sub; touch full/sub/a")
		w := f.watch(tree("d"))
		w.sees("cp -R full d/copy; mv full d", "d/copy/sub/a", "d/full", "d/full/sub", "d/full/sub/a")
		w.sees("touch d/copy/sub/b d/full/sub/b", "d/copy/sub/b", "d/full/sub/b")
	})
}

func watchFollowsRenamedDirectories(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		f.sh("mkdir -p x/sub y/sub; touch x/sub/1")
		w := f.watch(tree("."))
		w.sees("mv x t; mv y x; mv t y", "x/sub/1", "y/sub/1")
		w.sees("touch x/sub/2 y/sub/3", "x/sub/2", "y/sub/3")
		w.sees("mkdir new; mv y new", "y/sub/3", "new/y/sub/3")
		w.sees("touch new/y/sub/4", "new/y/sub/4")
	})
}

func watchFollowsOnlyTheTargetsLinks(f *fixture) {
	f.skipOnWindows(noLinks)
	f.inBothModes(func(f watchFixture) {
		f.opts.Interval = briefly
		f.sh("mkdir v1 v2 outside; ln -s v1 current; ln -s ../outside v1/out; ln -s . v1/loop; ln -s v2/later dangling")
		w := f.watch(tree("current"), tree("dangling"))
		w.sees("touch outside/stray v1/a v2/later", "current/a", "dangling")
		w.sees("rm current; ln -s v2 current", "current/a", "current/later")
		w.sees("touch v1/stray; echo >v2/later", "current/later", "dangling")
		w.neverSaw("stray")
		w.neverSaw("loop/")
	})
}

func watchTargetsMayOverlap(f *fixture) {
	f.skipOnWindows(noLinks)
	f.inBothModes(func(f watchFixture) {
		f.sh("mkdir -p d/sub; ln -s d/sub alias")
		w := f.watch(envs.WatchTarget{Path: "d", Recursive: true, Exclude: []string{"*.log"}}, tree("alias"),
			tree("d/sub/a.log"))
		w.sees("touch d/sub/a d/sub/a.log", "d/sub/a", "d/sub/a.log", "alias/a", "alias/a.log")
		w.sees("rm -r d/sub; mkdir d/sub; touch d/sub/b", "d/sub/b", "alias/b", "d/sub/a.log")
	})
}

func watchSeesWritesByAnotherLink(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		f.opts.Interval = briefly
		f.sh("mkdir d; touch outside; ln outside d/inside")
		f.watch(tree("d")).sees("echo >>outside", "d/inside")
	})
}

func watchSeesDirectoriesOpenUp(f *fixture) {
	f.skipOnWindows(noModes)
	f.inBothModes(func(f watchFixture) {
		f.sh("mkdir -p d/closed; chmod 300 d/closed")
		if !f.isRoot() {
			f.fails(errOf(f.env.Watch(f.ctx, []envs.WatchTarget{tree("d/closed")}, f.opts)), envs.ErrPermissionDenied)
		}
		w := f.watch(tree("d"))
		w.sees("touch d/closed/a; chmod 700 d/closed", "d/closed/a")
		w.sees("touch d/closed/b", "d/closed/b")
	})
}

func watchOverflowsForASlowCaller(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		// Long paths make few files enough for more than 1 MiB of them.
		deep := "full" + strings.Repeat("/"+strings.Repeat("n", 240), 3)
		f.sh("mkdir -p d " + deep + "; cd " + deep + "; i=0; while [ $((i += 1)) -le 1500 ]; do : >$i; done")
		w := f.watch(tree("d"))
		f.sh("mv full d")
		paths, overflow := w.next()
		equal(f.fixture, overflow, true)
		equal(f.fixture, len(strings.Join(paths, "")) <= 1<<20, true)
		w.sees("touch d/"+deep+"/after", "d/"+deep+"/after")
	})
}

func watchOutlivesACancelledNext(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		w := f.watch(tree("."))
		ctx, cancel := context.WithTimeout(f.ctx, briefly)
		defer cancel()
		f.fails(errOf(w.Next(ctx)), envs.ErrTimeout)
		f.sh("touch a")
		f.fails(errOf(w.Next(ctx)), envs.ErrTimeout)
		for !slices.Contains(w.seen, "a") {
			w.next()
		}
	})
}

func watchDeliversNothingAfterItsEnd(f *fixture) {
	f.inBothModes(func(f watchFixture) {
		ctx, cancel := context.WithCancel(f.ctx)
		defer cancel()
		scope, targets := f.env.Scope(""), []envs.WatchTarget{tree(".")}
		cancelled, err := f.env.Watch(ctx, targets, f.opts)
		f.ok(err)
		scoped, err := scope.Watch(f.ctx, targets, f.opts)
		f.ok(err)
		closed, witness, idle := f.watch(targets...), f.watch(targets...), f.watch(tree("never"))
		waiting := make(chan error, 1)
		go func() { waiting <- errOf(idle.Next(f.ctx)) }()
		witness.sees("touch a", "a")

		cancel()
		f.ok(scope.Close())
		f.ok(closed.Close())
		f.ok(idle.Close())
		f.fails(<-waiting, envs.ErrAborted)
		witness.sees("touch b", "b")
		for _, w := range []envs.Watcher{cancelled, scoped, closed} {
			changes, err := w.Next(f.ctx)
			f.fails(err, envs.ErrAborted)
			equal(f.fixture, changes, envs.Changes{})
			f.ok(w.Close())
		}
		f.fails(errOf(f.env.Watch(ctx, targets, f.opts)), envs.ErrAborted)
	})
}

func watchRefusesBadArguments(f *fixture) {
	if !f.onWindows() {
		f.sh("ln -s loop loop")
		f.fails(errOf(f.env.Watch(f.ctx, []envs.WatchTarget{tree("loop")}, envs.WatchOptions{})), envs.ErrInvalid)
	}
	for _, targets := range [][]envs.WatchTarget{
		nil, {{}}, {tree("a\x00b")},
		{{Path: ".", Exclude: []string{"*.[ch"}}}, {{Path: ".", Exclude: []string{"a/b"}}},
	} {
		f.fails(errOf(f.env.Watch(f.ctx, targets, envs.WatchOptions{})), envs.ErrInvalid)
	}
	f.fails(errOf(f.env.Watch(f.ctx, []envs.WatchTarget{tree(".")}, envs.WatchOptions{Interval: -1})), envs.ErrInvalid)
}
