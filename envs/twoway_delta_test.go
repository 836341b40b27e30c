package envs_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/awf/awf/envs"
)

func (p *pair) write(side envs.Location, content []byte) {
	p.Helper()
	p.must(os.WriteFile(filepath.Join(side.Path, "f"), content, 0o644))
}

func (p *pair) wantContent(side envs.Location, content []byte) {
	p.Helper()
	if p.describe(side) != "f="+string(content) {
		p.Errorf("%s holds something else", side.Env.Info().ID)
	}
}

func TestTwoWaySendsOnlyWhatChanged(t *testing.T) {
	var crossed atomic.Int64
	p := newPair(t)
	p.b.Env = countedHost(t, "one", &crossed)
	content := noise(1, 300<<10)
	p.write(p.a, content)
	p.sync()
	for _, side := range []envs.Location{p.a, p.b, p.a} {
		content = slices.Concat([]byte("new"), content)
		p.write(side, content)
		crossed.Store(0)
		p.sync()
		p.wantContent(p.a, content)
		p.wantContent(p.b, content)
		if got := crossed.Load(); got > 50_000 {
			t.Errorf("%d bytes crossed", got)
		}
	}
}

func TestTwoWayKeepsAnEditMadeDuringADelta(t *testing.T) {
	p := newPair(t)
	p.b.Env = countedHost(t, "one", new(atomic.Int64))
	old := noise(1, 300<<10)
	p.write(p.a, old)
	p.sync()

	ours, theirs := slices.Concat([]byte("ours"), old), slices.Concat(old, []byte("theirs"))
	p.write(p.a, ours)
	var editErr error
	edit := func() { editErr = os.WriteFile(filepath.Join(p.b.Path, "f"), theirs, 0o644) }
	p.b.Env = tampering{ExecutionEnv: p.b.Env, beforeReuse: sync.OnceFunc(edit)}
	p.sync("f")
	p.must(editErr)
	p.wantContent(p.a, ours)
	p.wantContent(p.b, theirs)
}

// A file that was stored in a stand-in for the root would later seem deleted from the real one.
func TestTwoWayStoresNoLargeFileInAReplacedRoot(t *testing.T) {
	t.Parallel()
	p := syncedPair(t, "g=1")
	content := noise(1, deltaSize)
	p.write(p.a, content)
	env, away := p.b.Env, p.b.Path+".away"
	var replaceErr error
	replace := func() { replaceErr = errors.Join(os.Rename(p.b.Path, away), os.Mkdir(p.b.Path, 0o755)) }
	p.b.Env = tampering{ExecutionEnv: env, beforeAssemble: sync.OnceFunc(replace)}
	_, err := p.trySync()
	p.must(replaceErr)
	if err == nil {
		t.Error("the sync went on")
	}

	p.must(os.RemoveAll(p.b.Path))
	p.must(os.Rename(away, p.b.Path))
	p.b.Env = env
	p.sync()
	for _, side := range []envs.Location{p.a, p.b} {
		if got, err := os.ReadFile(side.Path + "/f"); !bytes.Equal(got, content) {
			t.Errorf("%s holds %d other bytes: %v", side.Path, len(got), err)
		}
	}
}

func TestTwoWayPutsALargeFileInPlaceOfADirectory(t *testing.T) {
	t.Parallel()
	p := syncedPair(t, "f/g=1")
	content := noise(1, deltaSize)
	p.must(os.RemoveAll(p.a.Path + "/f"))
	p.write(p.a, content)
	p.sync()
	p.wantContent(p.b, content)
}
