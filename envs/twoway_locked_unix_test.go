//go:build unix

package envs_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/awf/awf/envs"
)

func TestTwoWayIsNotHeldUpByAFileThatAProgramKeepsLocked(t *testing.T) {
	t.Parallel()
	p := syncedPair(t, "locked=1 other=1")
	file, err := os.Open(filepath.Join(p.b.Path, "locked"))
	p.must(err)
	defer file.Close()
	p.must(syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	p.edit(p.a, "locked=22 other=22")

	// A pass whose every round waited as long as a Write does would run into this limit.
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	report, err := envs.SyncTwoWay(ctx, p.a, p.b, p.opts)
	if envs.KindOf(err) != envs.ErrChanged || !slices.Equal(report.Unfinished, []string{"locked"}) {
		t.Fatalf("got %+v, %v", report, err)
	}
	if got := p.describe(p.b); got != "locked=1 other=22" {
		t.Fatalf("the side holds %s", got)
	}

	p.must(file.Close())
	p.sync()
	if got := p.describe(p.b); got != "locked=22 other=22" {
		t.Fatalf("after the lock has gone, the side holds %s", got)
	}
}
