package remote_test

import (
	"context"
	"io"
	"io/fs"
	"iter"
	"math"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/envs/remote"
)

// forger overwrites a part of what a real worker says.
type forger struct {
	net.Conn
	at  int
	lie []byte
}

func (f *forger) Read(p []byte) (int, error) {
	n, err := f.Conn.Read(p)
	if f.at < n {
		f.lie = f.lie[copy(p[f.at:n], f.lie):]
	}
	f.at = max(0, f.at-n)
	return n, err
}

func FuzzLyingWorker(f *testing.F) {
	for at := uint16(0); at < 4000; at += 397 {
		f.Add(at, []byte("../"))
	}
	f.Fuzz(func(t *testing.T, at uint16, lie []byte) {
		far, near := testenv.Local(t), testenv.Local(t)
		must(t, envs.WriteFile(t.Context(), far, "tree/dir/file", []byte("one\ntwo\n")))
		must(t, far.Symlink(t.Context(), "dir", "tree/link"))
		tree, file := envs.Abs(far, "tree"), envs.Abs(far, "tree/dir/file")
		link := &forger{testenv.Serve(t, far), int(at % 4096), lie}
		// A false length leaves the client waiting for more, as silence would.
		defer time.AfterFunc(time.Second/4, func() { link.Close() }).Stop()
		env, err := remote.New(t.Context(), link, remote.Options{})
		if err != nil {
			return
		}
		defer env.Close()

		// Any result will do, short of a panic or a hang.
		ctx := t.Context()
		_, _ = envs.Sync(ctx, envs.Location{Env: env, Path: tree},
			envs.Location{Env: near, Path: "copy"}, envs.CopyOptions{Delete: true})
		_ = fs.WalkDir(envs.FS(ctx, env, tree), ".", func(string, fs.DirEntry, error) error { return nil })
		_, _ = envs.ReadLines(ctx, env, file, 0)
		_, _ = env.Hash(ctx, file, envs.HashOptions{})
		_, _ = env.Grep(ctx, tree, envs.GrepOptions{Pattern: "two", Context: 1}, func(envs.Match) error { return nil })
		_, _ = env.Exec(ctx, envs.Command{Argv: []string{"echo", "out"}, Dir: "/"},
			envs.ExecOptions{Tail: envs.Tail{Lines: 1}, Stdout: io.Discard})

		if left, _ := os.ReadDir(near.Info().Dir); len(left) > 1 || len(left) == 1 && left[0].Name() != "copy" {
			t.Errorf("beside the destination are %v", left)
		}
	})
}

// endless lists entries for ever. They share their memory, so that the test needs little.
type endless struct{ envs.ExecutionEnv }

var longText = strings.Repeat("x", 1<<20)

func (endless) ReadDir(context.Context, string) iter.Seq2[envs.FileInfo, error] {
	return func(yield func(envs.FileInfo, error) bool) {
		for yield(envs.FileInfo{Name: "link", Target: longText}, nil) {
		}
	}
}

func (endless) Walk(
	_ context.Context, _ string, opts envs.WalkOptions, visit func(envs.Entry) error,
) (_ envs.Summary, err error) {
	for i := 0; err == nil; i++ {
		entry := envs.Entry{Path: strconv.Itoa(i), FileInfo: envs.FileInfo{Target: longText}}
		if opts.Pattern != "" {
			entry.Path = longText
		}
		err = visit(entry)
	}
	return envs.Summary{}, err
}

func TestEndlessListsAreRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("fills three lists of 1 GiB")
	}
	env := endless{testenv.Local(t)}
	_, listErr := envs.List(t.Context(), env, ".")
	_, _, globErr := envs.Glob(t.Context(), env, "*", envs.GlobOptions{})
	_, copyErr := envs.Copy(t.Context(), envs.Location{Env: env, Path: "."},
		envs.Location{Env: testenv.Local(t), Path: "copy"}, envs.CopyOptions{})
	for _, err := range []error{listErr, globErr, copyErr} {
		if envs.KindOf(err) != envs.ErrTooLarge || !strings.Contains(err.Error(), "over 1 GiB") {
			t.Errorf("got %v", err)
		}
	}
}

// boastful says that every file is as large as a file can be.
type boastful struct{ envs.ExecutionEnv }

func (b boastful) Stat(ctx context.Context, path string, opts envs.StatOptions) (envs.FileInfo, error) {
	info, err := b.ExecutionEnv.Stat(ctx, path, opts)
	info.Size = math.MaxInt64
	return info, err
}

func TestFalseSizeEndsACopy(t *testing.T) {
	far, near := testenv.Local(t), testenv.Local(t)
	must(t, envs.WriteFile(t.Context(), far, "file", []byte("small")))
	_, err := envs.Copy(t.Context(), envs.Location{Env: boastful{far}, Path: "file"},
		envs.Location{Env: near, Path: "copy"}, envs.CopyOptions{})
	if left, _ := os.ReadDir(near.Info().Dir); err == nil || len(left) > 0 {
		t.Errorf("got %v, and %v was left", err, left)
	}
}
