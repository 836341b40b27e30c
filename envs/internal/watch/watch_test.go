package watch

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/scope"
	"github.com/awf/awf/internal/testkit/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var must = expect.NoError

// start watches trees. Meanwhile, unless nil, runs before the monitor does.
func start(
	t *testing.T, dirs []string, opts envs.WatchOptions, unseen func(string) bool, meanwhile func(*Monitor),
) envs.Watcher {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	visit, err := scope.New(envs.Info{}, "").Enter(ctx)
	must(t, err)
	var targets []envs.WatchTarget
	for _, dir := range dirs {
		targets = append(targets, envs.WatchTarget{Path: dir, Recursive: true})
	}
	m, err := cover(visit, targets, opts, unseen)
	must(t, err)
	if meanwhile != nil {
		meanwhile(m)
	}
	w := NewFeed(visit, Subject(targets), m.Mode(), m)
	t.Cleanup(func() { w.Close() })
	return w
}

// collect gathers batches up to the one that names last.
func collect(t *testing.T, w envs.Watcher, last string) (paths []string, overflow bool) {
	t.Helper()
	for !slices.Contains(paths, last) {
		changes, err := w.Next(t.Context())
		must(t, err)
		paths, overflow = append(paths, changes.Paths...), overflow || changes.Overflow
	}
	return paths, overflow
}

func await(t *testing.T, w envs.Watcher, path string) (overflow bool) {
	t.Helper()
	_, overflow = collect(t, w, path)
	return overflow
}

var (
	onlyNative = envs.WatchOptions{Interval: time.Hour}
	quick      = envs.WatchOptions{Interval: time.Millisecond}
)

func TestANetworkFileSystemAnywhereMeansPolling(t *testing.T) {
	dir := t.TempDir()
	unseen := func(dir string) bool { return filepath.Base(dir) == "nfs" }
	w := start(t, []string{dir}, quick, unseen, nil)
	if w.Mode() != envs.WatchNative {
		t.Fatal("it polls a local tree")
	}
	must(t, os.MkdirAll(dir+"/sub/nfs", 0o700))
	if overflow := await(t, w, dir+"/sub/nfs"); !overflow || w.Mode() != envs.WatchPolling {
		t.Errorf("overflow is %v and the mode %s", overflow, w.Mode())
	}
	for _, target := range []string{dir, dir + "/sub/nfs", dir + "/sub/nfs/missing/file"} {
		if mode := start(t, []string{target}, quick, unseen, nil).Mode(); mode != envs.WatchPolling {
			t.Errorf("%s is watched in mode %s", target, mode)
		}
	}
}

func TestLostEventsAreMadeUpFor(t *testing.T) {
	dir := t.TempDir()
	w := start(t, []string{dir}, onlyNative, changesUnseen, func(m *Monitor) {
		must(t, m.kernel.source.Remove(m.roots[0].real))
		must(t, os.Mkdir(dir+"/unheard", 0o700))
		m.kernel.queue.markOverflow()
	})
	if !await(t, w, dir+"/unheard") {
		t.Error("no overflow was reported")
	}
	must(t, os.WriteFile(dir+"/unheard/file", nil, 0o600))
	if await(t, w, dir+"/unheard/file") || w.Mode() != envs.WatchNative {
		t.Errorf("it did not recover: the mode is %s", w.Mode())
	}
}

func TestAStampTooRecentToTellCountsAsAChange(t *testing.T) {
	whole := time.Unix(1e9, 0)
	fine := whole.Add(time.Microsecond)
	if !withinStep(fine, fine.Add(4*time.Millisecond)) || withinStep(fine, fine.Add(time.Second)) ||
		!withinStep(whole, whole.Add(time.Second)) {
		t.Error("the step does not follow the precision of the time")
	}
	recent, settled := stamp{recent: true}, stamp{}
	if !recent.mayDiffer(settled) || recent.mayDiffer(recent) || settled.mayDiffer(settled) {
		t.Error("a recent stamp must count once, when its step is over")
	}
}

func TestBatchIsBounded(t *testing.T) {
	var b batch
	long := strings.Repeat("x", 1000)
	for range 2000 {
		b.add(long)
	}
	if b.overflow {
		t.Fatal("one path, repeated, overflowed")
	}
	for i := range 2000 {
		b.add(fmt.Sprint(long, i))
	}
	if got := b.take(); !got.Overflow || len(strings.Join(got.Paths, "")) > maxBatch || !b.empty() {
		t.Errorf("overflow is %v with %d paths", got.Overflow, len(got.Paths))
	}
}

// A mirror that looks only at the paths it is told of must end up like the tree,
// however that is shuffled.
func TestAMirrorStaysTrue(t *testing.T) {
	seeds := uint64(20)
	if testing.Short() {
		seeds = 2
	}
	for seed := range seeds {
		for name, opts := range map[string]envs.WatchOptions{
			"native": onlyNative, "polling": {Poll: true, Interval: time.Millisecond},
		} {
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				t.Parallel()
				shuffleAndMirror(t, rand.New(rand.NewPCG(seed, 0)), opts)
			})
		}
	}
}

func shuffleAndMirror(t *testing.T, random *rand.Rand, opts envs.WatchOptions) {
	outside, markers := t.TempDir(), t.TempDir()
	dir, mirror := outside+"/a", map[string]string{}
	w := start(t, []string{dir, markers}, opts, changesUnseen, nil)
	for round := range 8 {
		for range 40 {
			shuffle(random, outside)
		}
		want := contents(t, dir)
		// Whatever pass finds the second marker began after the last change.
		for i := range 2 {
			marker := fmt.Sprint(markers, "/", round, "-", i)
			must(t, os.WriteFile(marker, nil, 0o600))
			paths, overflow := collect(t, w, marker)
			if overflow {
				t.Fatal("an overflow")
			}
			for _, path := range paths {
				delete(mirror, path)
				if want[path] != "" {
					mirror[path] = want[path]
				}
			}
		}
		if !maps.Equal(mirror, want) {
			t.Fatalf("round %d:\n got %v\nwant %v", round, mirror, want)
		}
	}
}

// shuffle makes one random change beneath dir, unless that is impossible.
func shuffle(random *rand.Rand, dir string) {
	pick := func() string {
		path := dir
		for range 1 + random.IntN(4) {
			path += "/" + string("aab"[random.IntN(3)])
		}
		return path
	}
	switch random.IntN(10) {
	case 0:
		_ = os.RemoveAll(pick())
	case 1, 2:
		_ = os.MkdirAll(pick(), 0o700)
	case 3, 4, 5:
		_ = os.WriteFile(pick()+"/file", fmt.Append(nil, random.Uint32()), 0o600)
	case 6:
		time.Sleep(time.Duration(random.IntN(8)) * time.Millisecond) // so that batches fall anywhere
	default:
		_ = os.Rename(pick(), pick())
	}
}

func contents(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil {
			return err
		}
		found[path] = "directory"
		if entry.IsDir() {
			return nil
		}
		content, err := os.ReadFile(path)
		found[path] = string(content)
		return err
	})
	if !absent(err) {
		must(t, err)
	}
	return found
}

func BenchmarkPoll(b *testing.B) {
	dir := b.TempDir()
	for i := range 10_000 {
		sub := fmt.Sprint(dir, "/", i/100)
		must(b, os.MkdirAll(sub, 0o700))
		must(b, os.WriteFile(fmt.Sprint(sub, "/", i), nil, 0o600))
	}
	m, err := Cover(b.Context(), []envs.WatchTarget{{Path: dir, Recursive: true}}, envs.WatchOptions{Poll: true})
	must(b, err)
	for b.Loop() {
		m.scan()
	}
}

func TestDanglingLinkMakesKqueuePoll(t *testing.T) {
	dir := t.TempDir()
	m, err := Cover(t.Context(), []envs.WatchTarget{{Path: dir, Recursive: true}}, envs.WatchOptions{})
	must(t, err)
	defer func() { m.kernel.close() }()
	m.kernel.opensEntries = true

	for _, step := range []struct {
		name, target string
		want         envs.WatchMode
	}{
		{name: "sound", target: ".", want: envs.WatchNative},
		{name: "dangling", target: "missing", want: envs.WatchPolling},
	} {
		must(t, os.Symlink(step.target, dir+"/"+step.name))
		m.scan()
		m.repairWatches()
		if m.Mode() != step.want {
			t.Errorf("after a %s link the mode is %s", step.name, m.Mode())
		}
	}
}
