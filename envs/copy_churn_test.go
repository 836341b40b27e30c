package envs_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/envs/internal/testenv/foldfs"
)

// A version is the content of a file at some time: one byte, which no other file has, repeated.
// A file that is rewritten gets a new byte, and one that grows keeps its own.
type version struct {
	fill byte
	// over is the byte that this version was written over, in place, or zero.
	over byte
	// least and most differ for a file that has grown.
	least, most int
}

// A churn is a source that changes while it is copied. Its changes are made in the copy's
// callbacks, so they fall between its steps, while its other goroutines go on.
type churn struct {
	*testing.T
	random *rand.Rand
	src    string
	names  []string
	// folds says that the destination ignores case.
	folds bool

	mu sync.Mutex
	// versions holds all that each name has held, the latest last.
	versions map[string][]version
	// removed holds the names that have been missing since the copy began.
	removed map[string]bool
	fills   byte
	// changesLeft is how many more changes the copy will meet.
	changesLeft int
	history     []string
}

const largeName = "dir/large"

func (c *churn) must(err error) {
	if err != nil {
		c.Errorf("the test's own step failed: %v", err)
	}
}

// store gives name a new version, by writing it to file.
func (c *churn) store(name, file string, sameSize bool) {
	size := 1 + c.random.IntN(100_000)
	if name == largeName {
		size += 16 << 20
	}
	if sameSize {
		size = c.latest(name).most
	}
	c.fills++
	c.versions[name] = append(c.versions[name], version{fill: c.fills, least: size, most: size})

	c.must(os.MkdirAll(path.Dir(file), 0o755))
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE, 0o644)
	c.must(err)
	_, err = out.Write(bytes.Repeat([]byte{c.fills}, size))
	c.must(errors.Join(err, out.Close()))
	// Versions get times of their own, however coarse the kernel's clock is.
	c.must(os.Chtimes(file, time.Time{}, time.Unix(1e9+10*int64(c.fills), 1)))
}

func (c *churn) latest(name string) *version { return &c.versions[name][len(c.versions[name])-1] }

// change makes one change to the source.
func (c *churn) change() {
	name := c.names[c.random.IntN(len(c.names))]
	if slices.Contains(c.names, largeName) && c.random.IntN(2) == 0 {
		name = largeName
	}
	file := path.Join(c.src, name)
	kinds := []string{"replace", "replace", "rewrite", "rewrite", "grow", "grow", "remove", "replace the root"}
	kind := kinds[c.random.IntN(len(kinds))]
	_, err := os.Stat(file)
	if err != nil {
		kind = "replace"
	}
	c.history = append(c.history, kind+" "+name)

	switch kind {
	case "replace":
		c.store(name, c.src+".draft", c.random.IntN(3) == 0)
		c.must(os.MkdirAll(path.Dir(file), 0o755))
		c.must(os.Rename(c.src+".draft", file))
	case "rewrite":
		old := c.latest(name).fill
		c.store(name, file, true)
		c.latest(name).over = old
	case "grow":
		more := bytes.Repeat([]byte{c.latest(name).fill}, 1+c.random.IntN(5000))
		c.latest(name).most += len(more)
		out, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND, 0)
		c.must(err)
		_, err = out.Write(more)
		c.must(errors.Join(err, out.Close()))
	case "remove":
		c.removed[name] = true
		c.must(os.Remove(file))
	case "replace the root":
		for _, name := range c.names {
			c.removed[name] = true
		}
		c.store(name, path.Join(c.src+".new", name), false)
		c.must(os.Rename(c.src, fmt.Sprint(c.src, ".old", c.fills)))
		c.must(os.Rename(c.src+".new", c.src))
	}
}

func (c *churn) maybeChange() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.changesLeft > 0 && c.random.IntN(2) == 0 {
		c.changesLeft--
		c.change()
	}
}

func (c *churn) sameName(a, b string) bool { return a == b || c.folds && strings.EqualFold(a, b) }

// had reports whether content is a version of name. In the middle of a rewrite, the source
// really holds the start of one version and the rest of the one before.
func (c *churn) had(name string, content []byte) bool {
	return slices.ContainsFunc(c.versions[name], func(v version) bool {
		fits := v.least <= len(content) && len(content) <= v.most
		written := bytes.Count(content, []byte{v.fill})
		rest := content[written:]
		return fits && (len(rest) == 0 || v.over != 0 && bytes.Count(rest, []byte{v.over}) == len(rest))
	})
}

// filesIn returns the content of the files in a tree that may not exist, but for partial files.
func (c *churn) filesIn(root string) map[string][]byte {
	files := map[string][]byte{}
	err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		files[strings.TrimPrefix(file, root+"/")], err = os.ReadFile(file)
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		c.must(err)
	}
	return files
}

// pass runs one copy that meets some changes, and checks what it leaves.
func (c *churn) pass(from, to envs.Location, changes int) error {
	c.changesLeft = changes
	for _, name := range c.names {
		_, err := os.Stat(path.Join(c.src, name))
		c.removed[name] = err != nil
		if err == nil {
			c.history = append(c.history, fmt.Sprint(name, " is ", *c.latest(name)))
		}
	}
	// Success must leave each file as it was at the start, or newer.
	oldest := map[string]version{}
	for _, name := range c.names {
		oldest[name] = *c.latest(name)
	}

	opts := envs.CopyOptions{
		Delete:     c.random.IntN(2) == 0,
		Checksum:   c.random.IntN(4) == 0,
		OnChange:   func(envs.Change) { c.maybeChange() },
		OnProgress: func(int64, int64) { c.maybeChange() },
	}
	call, copyTree := "Sync", envs.Sync
	if c.random.IntN(3) == 0 {
		call, copyTree = "Copy", envs.Copy
	}
	c.history = append(c.history, fmt.Sprintf("%s, Delete %v, Checksum %v", call, opts.Delete, opts.Checksum))
	_, err := copyTree(c.Context(), from, to, opts)
	c.history = append(c.history, fmt.Sprintf("returned %v", err))

	for name, content := range c.filesIn(to.Path) {
		// On a folding disk a file keeps the spelling of the one that it replaces.
		if !slices.ContainsFunc(c.names, func(n string) bool { return c.sameName(n, name) && c.had(n, content) }) {
			c.Errorf("%s holds %s, which the source never had: %v", name, describe(content), c.versions[name])
		}
	}
	for _, name := range c.names {
		if err != nil || c.removed[name] {
			continue
		}
		content, _ := os.ReadFile(path.Join(to.Path, name)) // A missing file is reported below.
		old := oldest[name]
		if !c.had(name, content) || content[0] < old.fill || content[0] == old.fill && len(content) < old.most {
			c.Errorf("the copy succeeded, but %s holds %s in place of %v", name, describe(content), old)
		}
	}
	return err
}

func describe(content []byte) string {
	return fmt.Sprintf("%d bytes with the runs %v", len(content), slices.Compact(slices.Clone(content)))
}

func TestCopyOfAChangingSource(t *testing.T) {
	seeds := uint64(16)
	if testing.Short() {
		seeds = 6
	}
	for disk, newDir := range map[string]func(testing.TB) string{"plain": testing.TB.TempDir, "folding": foldfs.Dir} {
		for seed := range seeds {
			t.Run(fmt.Sprint(disk, seed), func(t *testing.T) {
				t.Parallel()
				playChurn(t, seed, newDir(t), disk == "folding")
			})
		}
	}
}

// playChurn copies a changing source into a directory of outer, and then the settled one.
func playChurn(t *testing.T, seed uint64, outer string, folds bool) {
	c := &churn{
		T:        t,
		random:   rand.New(rand.NewPCG(seed, 0)),
		src:      t.TempDir() + "/src",
		names:    []string{"a", "b", "dir/c", "dir/deep/d", "linked/e"},
		folds:    folds,
		versions: map[string][]version{},
		removed:  map[string]bool{},
	}
	if seed%3 == 0 && !testing.Short() {
		c.names = append(c.names, largeName)
	}
	// A folding disk cannot hold both, so a copy to one must not succeed while both exist.
	hasTwins := seed%4 == 1
	if hasTwins {
		c.names = append(c.names, "dir/C")
	}
	for _, name := range c.names {
		c.store(name, path.Join(c.src, name), false)
	}
	defer func() {
		if t.Failed() {
			t.Log(strings.Join(c.history, "\n"))
		}
	}()

	// Links in the destination lead to files that no copy may touch.
	dst := outer + "/dst"
	c.must(errors.Join(os.Mkdir(dst, 0o755), os.Mkdir(outer+"/outside", 0o755)))
	c.must(os.WriteFile(outer+"/outside/e", []byte("outside"), 0o644))
	c.must(os.Symlink("../outside/e", dst+"/a"))
	if seed%2 == 0 {
		c.must(os.Symlink("../outside", dst+"/linked"))
	}

	open := []func() envs.ExecutionEnv{
		func() envs.ExecutionEnv { return testenv.Local(t) },
		func() envs.ExecutionEnv { return testenv.Remote(t) },
	}
	from := envs.Location{Env: open[c.random.IntN(2)](), Path: c.src}
	to := envs.Location{Env: open[c.random.IntN(2)](), Path: dst}
	for range 2 {
		_ = c.pass(from, to, 3) // It may fail, and has been checked either way.
		c.change()
	}

	c.must(os.RemoveAll(dst + "/linked"))
	before := c.filesIn(c.src)
	err := c.pass(from, to, 0)
	if err != nil && (!folds || !hasTwins) {
		t.Errorf("the copy of a settled source failed: %v", err)
	}
	if !maps.EqualFunc(before, c.filesIn(c.src), bytes.Equal) {
		t.Error("the copy changed its source")
	}
	c.must(os.RemoveAll(dst))
	left := c.filesIn(outer)
	if len(left) != 1 || string(left["outside/e"]) != "outside" {
		t.Errorf("the copy changed something outside its destination: %q", slices.Sorted(maps.Keys(left)))
	}
}
