package envs_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/envs/internal/testenv/foldfs"
)

// A pair is two directories that are synced both ways: a is local, and b is behind a worker.
type pair struct {
	*testing.T
	a, b envs.Location
	opts envs.TwoWayOptions
}

func newPair(t *testing.T) *pair {
	return &pair{
		T:    t,
		a:    envs.Location{Env: testenv.Local(t), Path: t.TempDir()},
		b:    envs.Location{Env: testenv.Remote(t), Path: t.TempDir()},
		opts: envs.TwoWayOptions{StateDir: t.TempDir()},
	}
}

// syncedPair returns a pair whose sides both hold what words describes.
func syncedPair(t *testing.T, words string) *pair {
	p := newPair(t)
	p.edit(p.a, words)
	p.sync()
	return p
}

func (p *pair) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// edit makes changes such as "d/" for a directory, "f=text" for a file, "l>target" for a link,
// "f*" to make f executable and "-f" to remove it.
func (p *pair) edit(side envs.Location, words string) {
	p.Helper()
	for word := range strings.FieldsSeq(words) {
		name, content, isFile := strings.Cut(word, "=")
		link, target, isLink := strings.Cut(word, ">")
		switch {
		case isFile:
			p.must(os.MkdirAll(filepath.Dir(filepath.Join(side.Path, name)), 0o755))
			p.must(os.WriteFile(filepath.Join(side.Path, name), []byte(content), 0o644))
		case isLink:
			p.must(os.Symlink(target, filepath.Join(side.Path, link)))
		case word[0] == '-':
			p.must(os.RemoveAll(filepath.Join(side.Path, word[1:])))
		case strings.HasSuffix(word, "*"):
			p.must(os.Chmod(filepath.Join(side.Path, word[:len(word)-1]), 0o755))
		default:
			p.must(os.MkdirAll(filepath.Join(side.Path, word), 0o755))
		}
	}
}

// describe returns what a side holds, in the words of edit.
func (p *pair) describe(side envs.Location) string {
	var words []string
	p.must(filepath.WalkDir(side.Path, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == side.Path {
			return err
		}
		name := file[len(side.Path)+1:]
		info, err := entry.Info()
		p.must(err)
		switch {
		case entry.IsDir():
			words = append(words, name+"/")
		case info.Mode().IsRegular():
			content, err := os.ReadFile(file)
			p.must(err)
			words = append(words, name+"="+string(content))
			if info.Mode()&0o100 != 0 {
				words = append(words, name+"*")
			}
		default:
			target, err := os.Readlink(file)
			p.must(err)
			words = append(words, name+">"+target)
		}
		return nil
	}))
	return strings.Join(words, " ")
}

func (p *pair) trySync() (envs.TwoWayReport, error) {
	return envs.SyncTwoWay(p.Context(), p.a, p.b, p.opts)
}

func (p *pair) sync(conflicts ...string) envs.TwoWayReport {
	p.Helper()
	report, err := p.trySync()
	if err != nil || !slices.Equal(report.Conflicts, conflicts) {
		p.Fatalf("got %+v and %v, want the conflicts %q", report, err, conflicts)
	}
	return report
}

func (p *pair) expect(a, b string) {
	p.Helper()
	if gotA, gotB := p.describe(p.a), p.describe(p.b); gotA != a || gotB != b {
		p.Fatalf("the sides hold\n%q and\n%q, want\n%q and\n%q", gotA, gotB, a, b)
	}
}

func (p *pair) expectBoth(words string) {
	p.Helper()
	p.expect(words, words)
}

func (p *pair) expectStop(reason string) {
	p.Helper()
	_, err := p.trySync()
	if err == nil || !strings.Contains(err.Error(), reason) || envs.HintOf(err) == "" {
		p.Fatalf("got %v, want %q and a hint", err, reason)
	}
}

func (p *pair) ancestorFile() string {
	files, err := filepath.Glob(filepath.Join(p.opts.StateDir, "ancestors", strings.Repeat("?", 32)))
	if len(files) != 1 {
		p.Fatalf("the ancestors are %q: %v", files, err)
	}
	return files[0]
}

func TestTwoWayCarriesChanges(t *testing.T) {
	for _, c := range []struct{ name, before, a, b, after string }{
		{"edits", "f=1 g=1", "f=2 d/n=1", "g=22 l>f", "d/ d/n=1 f=2 g=22 l>f"},
		{"deletions", "d/f=1 g=1 k=1", "-d", "-g", "k=1"},
		{"the same edit", "f=1", "f=2", "f=2", "f=2"},
		{"a rewrite and an edit", "f=1", "-f f=1", "f=2", "f=2"},
		{"an edit and a deletion", "d/f=1 d/g=1 k=1", "-d", "d/f=2", "d/ d/f=2 k=1"},
		{"modes", "f=1 g=1", "f*", "g*", "f=1 f* g=1 g*"},
		{"kinds", "d/e/f=1 f=1 g=1 l>f", "-d d=1 -g g>f", "-f f/n=1 -l l/", "d=1 f/ f/n=1 g>f l/"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := syncedPair(t, c.before)
			p.edit(p.a, c.a)
			p.edit(p.b, c.b)
			p.a, p.b = p.b, p.a // The order of the places makes no difference.
			p.sync()
			p.expectBoth(c.after)
			if report := p.sync(); report.Copied+report.Deleted > 0 {
				t.Errorf("the next sync did %+v", report)
			}
		})
	}
}

func TestTwoWayConflicts(t *testing.T) {
	for prefer, want := range map[envs.Side]string{
		envs.SideSource:      "d=a f=a g=2 n=a",
		envs.SideDestination: "d/ d/f=b f=b g=2 n=b",
	} {
		p := syncedPair(t, "d/f=1 f=1 g=1")
		p.edit(p.a, "-d d=a f=a g=2 n=a")
		p.edit(p.b, "d/f=b f=b n=b")
		for range 2 {
			p.sync("d", "f", "n")
			p.expect("d=a f=a g=2 n=a", "d/ d/f=b f=b g=2 n=b")
		}
		p.opts.Prefer = prefer
		p.sync()
		p.expectBoth(want)
	}
}

func TestTwoWayKeepsAnEditThatLeavesTheStamp(t *testing.T) {
	p := newPair(t)
	edit := func(side envs.Location, words string) {
		p.edit(side, words)
		p.must(os.Chtimes(filepath.Join(side.Path, "f"), time.Time{}, time.Unix(1e9, 0)))
	}
	edit(p.a, "f=1")
	p.sync()
	edit(p.b, "f=2")
	p.edit(p.a, "f=33")
	p.sync("f")
	p.expect("f=33", "f=2")
}

func TestTwoWayDryRun(t *testing.T) {
	p := syncedPair(t, "f=1 g=1")
	p.edit(p.a, "f=2")
	p.edit(p.b, "-g")
	p.opts.DryRun = true
	foreseen := p.sync()
	p.expect("f=2 g=1", "f=1")
	p.opts.DryRun = false
	if done := p.sync(); done.CopyReport != foreseen.CopyReport || done.Deleted != 1 {
		t.Errorf("foresaw %+v, and did %+v", foreseen, done)
	}

	p.b.Path = filepath.Join(t.TempDir(), "new")
	p.opts.DryRun = true
	report := p.sync()
	if _, err := os.Stat(p.b.Path); err == nil || report.Copied != 1 {
		t.Errorf("for a new destination: %+v, and it exists: %v", report, err == nil)
	}
}

func TestTwoWayStopsAtAnUnsafeRoot(t *testing.T) {
	for reason, harm := range map[string]func(p *pair){
		"has vanished":     func(p *pair) { p.must(os.RemoveAll(p.b.Path)) },
		"has become empty": func(p *pair) { p.edit(p.b, "-d -f") },
		"has been replaced": func(p *pair) {
			p.must(os.Rename(p.b.Path, filepath.Join(t.TempDir(), "old")))
			p.edit(p.b, "f=1")
		},
	} {
		p := syncedPair(t, "d/f=1 f=1")
		harm(p)
		p.expectStop(reason)
		p.must(os.Remove(p.ancestorFile())) // This is what the hint offers.
		p.sync()
		p.expectBoth("d/ d/f=1 f=1")
	}
}

func TestTwoWayRefusesRootsThatOverlap(t *testing.T) {
	p := newPair(t)
	p.edit(p.a, "d/f=1")
	outer := p.a.Path
	for _, inner := range []string{"", "d", "new"} {
		p.b.Path = filepath.Join(outer, inner)
		p.expectStop("overlaps")
	}
	p.a.Path, p.b.Path = filepath.Join(outer, "d"), outer
	p.expectStop("overlaps")
	p.expect("f=1", "d/ d/f=1")
}

func TestTwoWayDeletesNothingWithADamagedAncestor(t *testing.T) {
	p := syncedPair(t, "f=1 g=1")
	p.must(os.Truncate(p.ancestorFile(), 100))
	p.edit(p.a, "-f g=2")
	p.sync("g")
	p.expect("f=1 g=2", "f=1 g=1")
}

func TestTwoWaySyncsOfOnePairExcludeEachOther(t *testing.T) {
	p := newPair(t)
	var first envs.TwoWaySyncer
	_, err := first.Sync(t.Context(), p.a, p.b, p.opts)
	p.must(err)
	p.expectStop("another two-way sync")
	p.a, p.b = p.b, p.a
	p.expectStop("another two-way sync")
	link := filepath.Join(t.TempDir(), "link")
	p.must(os.Symlink(p.a.Path, link))
	p.a.Path = link
	p.expectStop("another two-way sync")
	p.must(first.Close())
	p.sync()
}

// renamedEnv is an environment under another name for its host.
type renamedEnv struct{ envs.ExecutionEnv }

func (e renamedEnv) Info() envs.Info {
	info := e.ExecutionEnv.Info()
	info.ID = "ssh:alias"
	return info
}

func TestTwoWaySyncsThroughTwoAliasesExcludeEachOther(t *testing.T) {
	p := newPair(t)
	var first envs.TwoWaySyncer
	defer first.Close()
	_, err := first.Sync(t.Context(), p.a, p.b, p.opts)
	p.must(err)
	p.b.Env = renamedEnv{p.b.Env}
	p.expectStop("another two-way sync")
	p.b.Path = t.TempDir()
	p.sync()
}

func TestTwoWayTrustsNoAncestorThatAnAliasHasOutdated(t *testing.T) {
	t.Parallel()
	p := syncedPair(t, "f=1 g=1 h=1")
	first := p.b.Env
	p.b.Env = renamedEnv{first}
	p.sync()
	p.edit(p.a, "f=2 -g")
	p.sync()

	p.b.Env = first
	p.edit(p.a, "f=1 g=1")
	for _, p.opts.DryRun = range []bool{true, false} {
		p.sync("f")
	}
	p.expect("f=1 g=1 h=1", "f=2 g=1 h=1")
	p.edit(p.a, "-f -g")
	p.sync()
	p.expectBoth("f=2 h=1")
}

func TestTwoWaySaysWhyAPreferredFileCannotReplaceADirectory(t *testing.T) {
	t.Parallel()
	p := syncedPair(t, "d/f=1")
	p.edit(p.a, "-d d=a")
	p.edit(p.b, "d/f.o=b")
	p.opts.Exclude = []string{"*.o"}
	p.opts.Prefer = envs.SideSource
	var warnings error
	p.opts.OnChange = func(_ envs.Side, change envs.Change) { warnings = errors.Join(warnings, change.Err) }
	p.sync("d")
	p.expect("d=a", "d/ d/f.o=b")
	if warnings == nil || !strings.Contains(warnings.Error(), "holds what is excluded") {
		t.Errorf("the warnings are %v", warnings)
	}
}

// walkedEnv is an environment that calls afterWalk each time that it has listed something.
type walkedEnv struct {
	envs.ExecutionEnv
	afterWalk func()
}

func (e walkedEnv) Walk(
	ctx context.Context, root string, opts envs.WalkOptions, visit func(envs.Entry) error,
) (envs.Summary, error) {
	defer e.afterWalk()
	return e.ExecutionEnv.Walk(ctx, root, opts, visit)
}

func TestTwoWayPassesNothingOnWhileARootIsBeingEmptied(t *testing.T) {
	for _, c := range []struct{ files, atOnce int }{{3, 1}, {60, 15}} {
		p := newPair(t)
		var left []string
		for i := range c.files {
			left = append(left, fmt.Sprint("f", i))
			p.edit(p.a, left[i]+"=1")
		}
		whole := p.describe(p.a)
		var syncer envs.TwoWaySyncer
		_, err := syncer.Sync(t.Context(), p.a, p.b, p.opts)
		p.must(err)

		removeSome := func() {
			count := min(c.atOnce, len(left))
			for _, file := range left[:count] {
				p.edit(p.a, "-"+file)
			}
			left = left[count:]
		}
		named := left[:c.atOnce]
		removeSome()
		p.a.Env = walkedEnv{ExecutionEnv: p.a.Env, afterWalk: removeSome}
		_, err = syncer.SyncPaths(t.Context(), p.a, p.b, named, p.opts)
		if !syncer.Stopped() {
			t.Errorf("with %d files it goes on, after %v", c.files, err)
		}
		p.must(syncer.Close())
		p.expect("", whole)
	}
}

func TestTwoWayTakesNoFilterForADeletion(t *testing.T) {
	p := syncedPair(t, "d/f=1 e/f=1 f=1 g=1")
	p.opts.Filter = envs.Filter{Exclude: []string{"g"}, Gitignore: true}
	p.edit(p.a, ".gitignore=d -g")
	p.edit(p.b, "e/.gitignore=f")
	p.sync()
	p.sync()
	p.opts.Filter = envs.Filter{}
	p.sync()
	p.expectBoth(".gitignore=d d/ d/f=1 e/ e/.gitignore=f e/f=1 f=1 g=1")
}

func TestTwoWayLeavesWhatIsExcluded(t *testing.T) {
	p := syncedPair(t, "d/f=1 e/f=1 k=1")
	p.opts.Exclude = []string{"*.o"}
	p.edit(p.a, "-d -e e=1 .awf-0-0.tmp=1 .k.0.awf-partial=1")
	p.edit(p.b, "d/f.o=1 e/f.o=1")
	for range 2 {
		p.sync("e")
		p.expect(".awf-0-0.tmp=1 .k.0.awf-partial=1 e=1 k=1", "d/ d/f.o=1 e/ e/f.o=1 k=1")
	}
}

func TestTwoWayTakesNoUnreadableDirectoryForADeletion(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read everything")
	}
	p := syncedPair(t, "d/f=1 k=1")
	p.must(os.Chmod(filepath.Join(p.b.Path, "d"), 0))
	p.edit(p.a, "k=2")
	_, err := p.trySync()
	p.edit(p.b, "d*")
	if !errors.Is(err, envs.ErrPermissionDenied) {
		t.Errorf("got %v", err)
	}
	p.expectBoth("d/ d/f=1 k=2")
}

func TestTwoWayWithNamesThatFold(t *testing.T) {
	p := newPair(t)
	p.b.Path = foldfs.Dir(t)
	p.edit(p.a, "D/f=1 F=1 d/g=2 f=2")
	for range 2 {
		if report, err := p.trySync(); report.Failed != 2 || !errors.Is(err, envs.ErrExists) {
			t.Fatalf("got %+v and %v", report, err)
		}
		p.expect("D/ D/f=1 F=1 d/ d/g=2 f=2", "D/ D/f=1 F=1")
	}
	p.edit(p.a, "-D -F")
	var syncer envs.TwoWaySyncer
	defer syncer.Close()
	_, err := syncer.Sync(t.Context(), p.a, p.b, p.opts)
	p.must(err)
	p.expectBoth("d/ d/g=2 f=2")

	p.edit(p.b, "-f F=2")
	_, err = syncer.SyncPaths(t.Context(), p.a, p.b, []string{"F", "f"}, p.opts)
	p.must(err)
	p.expectBoth("F=2 d/ d/g=2")
}

func TestTwoWayPassOverSomePaths(t *testing.T) {
	p := syncedPair(t, "c=1 d/e/f=1 f=1 g=1")
	var syncer envs.TwoWaySyncer
	defer syncer.Close()
	pass := func(paths ...string) envs.TwoWayReport {
		report, err := syncer.SyncPaths(t.Context(), p.a, p.b, paths, p.opts)
		p.must(err)
		return report
	}
	pass()
	p.edit(p.a, "c=a -d f=2 g=2")
	p.edit(p.b, "c=b")
	pass("c", "d", "f")
	p.expect("c=a f=2 g=2", "c=b f=2 g=1")
	if echo := pass("d", "d/e", "f"); echo.Copied+echo.Deleted > 0 || !slices.Equal(echo.Conflicts, []string{"c"}) {
		t.Errorf("the echo did %+v", echo)
	}
	p.edit(p.b, "-c")
	if report := pass("c"); len(report.Conflicts) > 0 {
		t.Errorf("%q still stand", report.Conflicts)
	}
	p.expect("c=a f=2 g=2", "c=a f=2 g=1")
}
