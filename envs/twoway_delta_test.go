package envs_test

import (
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
