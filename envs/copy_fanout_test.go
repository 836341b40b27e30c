package envs_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

// countingSource counts how often a tree is listed and packed.
type countingSource struct {
	envs.ExecutionEnv
	walks, packs atomic.Int64
}

func (s *countingSource) Walk(
	ctx context.Context, root string, opts envs.WalkOptions, visit func(envs.Entry) error,
) (envs.Summary, error) {
	s.walks.Add(1)
	return s.ExecutionEnv.Walk(ctx, root, opts, visit)
}

func (s *countingSource) Pack(ctx context.Context, root string, w io.Writer, opts envs.PackOptions) error {
	s.packs.Add(1)
	return s.ExecutionEnv.Pack(ctx, root, w, opts)
}

// stalledDestination takes one byte of a stream, and then no more.
type stalledDestination struct {
	envs.ExecutionEnv
	stalled chan struct{}
}

func (d stalledDestination) Unpack(ctx context.Context, _ string, r io.Reader, _ envs.UnpackOptions) error {
	_, _ = r.Read(make([]byte, 1))
	close(d.stalled)
	<-ctx.Done()
	return ctx.Err()
}

func TestFanoutReadsTheSourceOnceAndPassesAStalledDestination(t *testing.T) {
	t.Parallel()
	source := &countingSource{ExecutionEnv: testenv.Local(t)}
	content := noise(1, 1<<20)
	must(t, os.WriteFile(envs.Abs(source, "app"), content, 0o644))
	must(t, os.WriteFile(envs.Abs(source, "app.log"), nil, 0o644))
	var fanout envs.Fanout

	slow := stalledDestination{ExecutionEnv: testenv.Local(t), stalled: make(chan struct{})}
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	var stalled, others errgroup.Group
	stalled.Go(func() error {
		_, err := fanout.Sync(ctx, at(source, "."), at(slow, "new"), envs.CopyOptions{})
		return err
	})
	<-slow.stalled

	for range 4 {
		there := testenv.Local(t)
		others.Go(func() error {
			_, err := fanout.Sync(t.Context(), at(source, "."), at(there, "new"), envs.CopyOptions{})
			if got, _ := os.ReadFile(envs.Abs(there, "new/app")); !bytes.Equal(got, content) {
				t.Errorf("a destination has %d other bytes", len(got))
			}
			return err
		})
	}
	must(t, others.Wait())
	giveUp()
	if stalled.Wait() == nil {
		t.Error("the stalled copy succeeded")
	}
	if walks, packs := source.walks.Load(), source.packs.Load(); walks != 1 || packs != 1 {
		t.Errorf("the source was listed %d times and packed %d times", walks, packs)
	}

	opts := envs.CopyOptions{Filter: envs.Filter{Exclude: []string{"*.log"}}}
	there := testenv.Local(t)
	_, err := fanout.Copy(t.Context(), at(source, "."), at(there, "new"), opts)
	must(t, err)
	if entries, _ := os.ReadDir(envs.Abs(there, "new")); len(entries) != 1 {
		t.Errorf("a copy with a filter of its own brought %v", entries)
	}
}

// paddedSource writes more than a Fanout keeps, unless the stream goes straight to a destination.
type paddedSource struct {
	envs.ExecutionEnv
	attempts int
}

func (s *paddedSource) Pack(ctx context.Context, root string, w io.Writer, opts envs.PackOptions) error {
	if _, direct := w.(*io.PipeWriter); direct {
		return s.ExecutionEnv.Pack(ctx, root, w, opts)
	}
	s.attempts++
	_, err := w.Write(make([]byte, 128<<20+1))
	return err
}

func TestFanoutSendsAStreamThatItCannotKeep(t *testing.T) {
	t.Parallel()
	source := &paddedSource{ExecutionEnv: testenv.Local(t)}
	must(t, os.WriteFile(envs.Abs(source, "app"), []byte("v2"), 0o644))
	var fanout envs.Fanout
	for range 2 {
		there := testenv.Local(t)
		_, err := fanout.Copy(t.Context(), at(source, "app"), at(there, "app"), envs.CopyOptions{})
		must(t, err)
		if got, _ := os.ReadFile(envs.Abs(there, "app")); string(got) != "v2" {
			t.Errorf("the copy holds %q", got)
		}
	}
	if source.attempts != 1 {
		t.Errorf("%d attempts to keep the stream", source.attempts)
	}
}
