package envs_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/chunk"
	"github.com/awf/awf/envs/internal/copying"
	"github.com/awf/awf/envs/internal/partial"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/envs/remote"
)

// deltaSize is the size of a file that is built from its old version.
const deltaSize = 16 << 20

// countedLink counts the bytes that cross in both directions.
type countedLink struct {
	net.Conn
	bytes *atomic.Int64
}

func (c countedLink) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

func (c countedLink) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.Conn.Write(p)
}

func countedHost(t *testing.T, name string, bytes *atomic.Int64) envs.ExecutionEnv {
	link := countedLink{testenv.Serve(t, testenv.Local(t)), bytes}
	env, err := remote.New(t.Context(), link, remote.Options{ID: "ssh:" + name})
	must(t, err)
	t.Cleanup(func() { env.Close() })
	return env
}

// copyOver copies content over old, and checks the result and the progress.
func copyOver(t *testing.T, from, to envs.ExecutionEnv, old, content []byte) {
	t.Helper()
	must(t, os.WriteFile(envs.Abs(from, "file"), content, 0o644))
	must(t, os.WriteFile(envs.Abs(to, "file"), old, 0o644))
	var done int64
	opts := envs.CopyOptions{OnProgress: func(bytes, _ int64) { done = bytes }}
	_, err := envs.Copy(t.Context(), at(from, "file"), at(to, "file"), opts)
	must(t, err)
	got, _ := os.ReadFile(envs.Abs(to, "file"))
	left, _ := os.ReadDir(to.Info().Dir)
	if !bytes.Equal(got, content) || len(left) != 1 || done != int64(len(content)) {
		t.Errorf("got %d of %d bytes, a progress of %d, and %v", len(got), len(content), done, left)
	}
}

func TestOnlyWhatChangedCrosses(t *testing.T) {
	if testing.Short() {
		t.Skip("copies a large file many times")
	}
	var crossed atomic.Int64
	here, one, two := testenv.Local(t), countedHost(t, "one", &crossed), countedHost(t, "two", &crossed)
	old, added := noise(1, deltaSize), noise(2, 1<<10)
	const middle = deltaSize / 3
	inserted := slices.Concat(old[:middle], added, old[middle:])
	scattered := slices.Clone(old)
	for i := 0; i < len(old); i += 256 << 10 {
		scattered[i]++
	}
	for _, c := range []struct {
		name     string
		from, to envs.ExecutionEnv
		content  []byte
		limit    int64
	}{
		{"touched", here, one, old, 8_000},
		{"changed", here, one, slices.Concat(old[:middle], added[:4], old[middle+4:]), 60_000},
		{"appended", here, one, slices.Concat(old, added), 60_000},
		{"inserted", here, one, inserted, 60_000},
		{"downloaded", one, here, inserted, 60_000},
		{"between hosts", one, two, inserted, 120_000},
		{"changed in every group", here, one, scattered, deltaSize / 8},
		{"unrelated", here, one, noise(3, deltaSize), deltaSize + 30_000},
	} {
		crossed.Store(0)
		copyOver(t, c.from, c.to, old, c.content)
		if got := crossed.Load(); got > c.limit {
			t.Errorf("%s: %d bytes crossed", c.name, got)
		}
	}
}

// tampering is an environment in which a test has a hand in the calls of a delta transfer.
type tampering struct {
	envs.ExecutionEnv
	copying.Calls[envs.Condition, envs.Stored]
	afterCut       func(*chunk.List)
	beforeReuse    func()
	beforeAssemble func()
	// extents, unless nil, is sent in place of any content.
	extents []byte
}

func (e tampering) Scope(string) envs.ExecutionEnv { return e }

func (e tampering) CopyCalls() copying.Calls[envs.Condition, envs.Stored] {
	e.Calls = e.ExecutionEnv.CopyCalls()
	return e
}

func (e tampering) Cut(ctx context.Context, root string, cut partial.Cut) (chunk.List, error) {
	list, err := e.Calls.Cut(ctx, root, cut)
	if e.afterCut != nil {
		e.afterCut(&list)
	}
	return list, err
}

func (e tampering) Reuse(ctx context.Context, root string, reuse partial.Reuse) error {
	if e.beforeReuse != nil {
		e.beforeReuse()
	}
	return e.Calls.Reuse(ctx, root, reuse)
}

func (e tampering) Assemble(
	ctx context.Context, root string, file partial.File, onlyIf map[string]envs.Condition, fill partial.Fill,
) (*envs.Stored, error) {
	if e.beforeAssemble != nil {
		e.beforeAssemble()
	}
	return e.Calls.Assemble(ctx, root, file, onlyIf, fill)
}

func (e tampering) ReadSpans(ctx context.Context, path string, w io.Writer, query partial.Query) error {
	if e.extents == nil {
		return e.Calls.ReadSpans(ctx, path, w, query)
	}
	_, err := w.Write(e.extents)
	return err
}

func TestOldVersionThatChangesMeanwhileIsDoneWithout(t *testing.T) {
	there, old := testenv.Remote(t), noise(1, deltaSize)
	file := envs.Abs(there, "file")
	for _, change := range []func() error{
		func() error { return writeOver(file, []byte("meddled"), 100) },
		func() error { return os.Remove(file) },
	} {
		var changeErr error
		meddle := sync.OnceFunc(func() { changeErr = change() })
		copyOver(t, testenv.Local(t), tampering{ExecutionEnv: there, beforeReuse: meddle}, old, append(old, 1))
		must(t, changeErr)
	}
}

func TestLiesAboutChunksLeaveTheOldFileOrTheNew(t *testing.T) {
	if testing.Short() {
		t.Skip("copies a large file many times")
	}
	extent := func(offset, length, packed int64) []byte {
		header, err := binary.Append(nil, binary.BigEndian, []int64{offset, length, packed})
		must(t, err)
		return append(header, make([]byte, 100)...)
	}
	old := noise(1, deltaSize)
	content := slices.Concat([]byte("new"), old)
	for name, liar := range map[string]tampering{
		"tiny pieces": {afterCut: func(l *chunk.List) { l.Pieces = bytes.Repeat([]byte{1}, 17<<16) }},
		"a piece without end": {
			afterCut: func(l *chunk.List) { l.Pieces = append(binary.AppendUvarint(nil, 1<<63), old[:16]...) },
		},
		"too many pieces":    {afterCut: func(l *chunk.List) { l.Pieces = bytes.Repeat(l.Pieces, 9) }},
		"a false sum":        {afterCut: func(l *chunk.List) { l.Sum[0]++ }},
		"a far extent":       {extents: extent(1<<40, 100, 0)},
		"a huge packed size": {extents: extent(0, 100, 1<<40)},
		"false packing":      {extents: extent(0, 200, 100)},
	} {
		here := testenv.Local(t)
		liar.ExecutionEnv = testenv.Remote(t)
		must(t, os.WriteFile(envs.Abs(liar, "file"), content, 0o644))
		must(t, os.WriteFile(envs.Abs(here, "file"), old, 0o644))
		_, err := envs.Copy(t.Context(), at(liar, "file"), at(here, "file"), envs.CopyOptions{})
		got, _ := os.ReadFile(envs.Abs(here, "file"))
		left, _ := os.ReadDir(here.Info().Dir)
		if envs.KindOf(err) != envs.ErrInvalid || !bytes.Equal(got, old) || len(left) != 1 {
			t.Errorf("%s: got %v, and %d bytes in %v", name, err, len(got), left)
		}
		// As a destination it can only make the client send more.
		copyOver(t, here, liar, old, content)
	}
}

func TestOldVersionIsNotReadThroughALinkOutOfTheTree(t *testing.T) {
	env, outside := testenv.Local(t), t.TempDir()
	must(t, os.WriteFile(outside+"/file", []byte("secret"), 0o644))
	must(t, env.Symlink(t.Context(), outside, "dir"))
	for _, entry := range []string{"dir/file", "../file", outside + "/file"} {
		_, err := env.CopyCalls().Cut(t.Context(), ".", partial.Cut{Entry: entry})
		if err == nil {
			t.Errorf("%s was opened", entry)
		}
		reuse := partial.Reuse{Entry: entry, Partial: envs.Abs(env, "partial")}
		must(t, os.WriteFile(reuse.Partial, nil, 0o600))
		if env.CopyCalls().Reuse(t.Context(), ".", reuse) == nil {
			t.Errorf("%s was reused", entry)
		}
	}
}
