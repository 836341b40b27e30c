package envs_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

func TestChangedFilesOfATreeCrossAsDeltasAtOnce(t *testing.T) {
	const files = 20
	for name, send := range map[string]copyFunc{"copy": envs.Copy, "sync": envs.Sync} {
		var crossed atomic.Int64
		here, there := testenv.Local(t), countedHost(t, "one", &crossed)
		old := noise(1, 300<<10)
		content := slices.Concat([]byte("new"), old)
		for i := range files {
			must(t, os.WriteFile(envs.Abs(here, fmt.Sprint(i)), content, 0o644))
			must(t, os.WriteFile(envs.Abs(there, fmt.Sprint(i)), old, 0o644))
		}
		// No file gets further until all have come this far.
		var arrivals sync.WaitGroup
		arrivals.Add(files)
		waitForAll := func() {
			arrivals.Done()
			arrivals.Wait()
		}
		destination := tampering{ExecutionEnv: there, beforeReuse: waitForAll}
		_, err := send(t.Context(), at(here, "."), at(destination, "."), envs.CopyOptions{})
		must(t, err)
		for i := range files {
			if got, _ := os.ReadFile(envs.Abs(there, fmt.Sprint(i))); !bytes.Equal(got, content) {
				t.Errorf("%s: file %d has %d other bytes", name, i, len(got))
			}
		}
		if got := crossed.Load(); got > files*40_000 {
			t.Errorf("%s: %d bytes crossed", name, got)
		}
	}
}

func TestPartialPassSendsADelta(t *testing.T) {
	t.Parallel()
	var crossed atomic.Int64
	from, to := at(testenv.Local(t), "."), at(countedHost(t, "one", &crossed), ".")
	content := noise(1, 256<<10)
	must(t, os.WriteFile(envs.Abs(from.Env, "f"), content, 0o644))
	var syncer envs.Syncer
	_, err := syncer.Sync(t.Context(), from, to, envs.CopyOptions{})
	must(t, err)

	content = slices.Concat([]byte("new"), content)
	must(t, os.WriteFile(envs.Abs(from.Env, "f"), content, 0o644))
	crossed.Store(0)
	_, err = syncer.SyncPaths(t.Context(), from, to, []string{"f"}, envs.CopyOptions{})
	must(t, err)
	got, _ := os.ReadFile(envs.Abs(to.Env, "f"))
	if !bytes.Equal(got, content) || crossed.Load() > 40_000 {
		t.Errorf("%d of %d bytes arrived, and %d crossed", len(got), len(content), crossed.Load())
	}
}
