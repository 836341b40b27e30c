package envs_test

import (
	"context"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/awf/awf/envs"
)

// hashCounter counts the calls of Hash.
type hashCounter struct {
	envs.ExecutionEnv
	calls *atomic.Int64
}

func (e hashCounter) Hash(ctx context.Context, path string, opts envs.HashOptions) ([]envs.Digest, error) {
	e.calls.Add(1)
	return e.ExecutionEnv.Hash(ctx, path, opts)
}

func TestTwoWayAfterASaveThatKeepsTheSize(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, editA, editB, wantA, wantB string
		copied                           int
		conflicts                        []string
		hashes                           int64
	}{
		{name: "an edit", editB: "f=2", wantA: "f=2", wantB: "f=2", copied: 1, hashes: 1},
		{name: "a touch", editB: "f=1", wantA: "f=1", wantB: "f=1", hashes: 2},
		{name: "like edits", editA: "f=2", editB: "f=2", wantA: "f=2", wantB: "f=2", hashes: 2},
		{
			name: "unlike edits", editA: "f=3", editB: "f=2",
			wantA: "f=3", wantB: "f=2", conflicts: []string{"f"}, hashes: 2,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newPair(t)
			var hashes atomic.Int64
			p.b.Env = hashCounter{ExecutionEnv: p.b.Env, calls: &hashes}
			p.edit(p.a, "f=1")
			p.must(os.Chtimes(p.a.Path+"/f", time.Time{}, time.Now().Add(-time.Hour)))
			var syncer envs.TwoWaySyncer
			defer syncer.Close()
			_, err := syncer.Sync(t.Context(), p.a, p.b, p.opts)
			p.must(err)

			p.edit(p.a, c.editA)
			p.edit(p.b, c.editB)
			hashes.Store(0)
			report, err := syncer.SyncPaths(t.Context(), p.a, p.b, []string{"f"}, p.opts)
			p.must(err)
			p.expect(c.wantA, c.wantB)
			if report.Copied != c.copied || !slices.Equal(report.Conflicts, c.conflicts) || hashes.Load() > c.hashes {
				t.Errorf("got %+v after %d calls of Hash, want %+v", report, hashes.Load(), c)
			}
		})
	}
}
