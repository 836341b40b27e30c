package local_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/pack"
	"github.com/awf/awf/envs/internal/testenv"
)

// FuzzUnpack checks that no stream makes Unpack touch anything outside its root. It mutates
// the stream before compressing it, because mutations of compressed bytes would rarely decode.
func FuzzUnpack(f *testing.F) {
	link := func(path, target string) pack.Entry {
		return pack.Entry{Path: path, Mode: fs.ModeSymlink, Target: target}
	}
	top := pack.Entry{Path: ".", Mode: fs.ModeDir | 0o755}
	for _, entries := range [][]pack.Entry{
		{{Path: ".", Mode: 0o644}},
		{top, {Path: "d", Mode: fs.ModeDir | 0o500}, {Path: "d/f", Mode: 0o644}, link("l", "d/f")},
		{
			top, {Path: "../outside", Mode: 0o777}, link("up", ".."),
			{Path: "up/outside", Mode: 0o777}, {Path: "up", Mode: fs.ModeDir},
		},
		{top, {Path: "d", Mode: fs.ModeDir | 0o777}, link("d", "../outside"), {Path: "d", Mode: 0o777}},
	} {
		f.Add(plainStream(f, entries))
	}
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, plain []byte) {
		env := testenv.Local(t)
		home := env.Info().Dir
		defer makeRemovable(home)
		if err := envs.WriteFile(t.Context(), env, "outside", nil); err != nil {
			t.Fatal(err)
		}
		before, _ := env.Stat(t.Context(), "outside", envs.StatOptions{})
		stream := bytes.NewReader(compressor.EncodeAll(plain, nil))
		err := env.Unpack(t.Context(), "root", stream,
			envs.UnpackOptions{Replace: true, Remove: []string{"up/outside"}})
		after, _ := env.Stat(t.Context(), "outside", envs.StatOptions{})
		left, _ := os.ReadDir(home)
		if after != before || len(left) > 2 || len(left) == 2 && left[1].Name() != "root" {
			t.Errorf("outside the root are %v and %+v; the error was %v", left, after, err)
		}
	})
}

func plainStream(f *testing.F, entries []pack.Entry) []byte {
	var packed bytes.Buffer
	w, err := pack.NewWriter(&packed)
	if err != nil {
		f.Fatal(err)
	}
	for _, entry := range entries {
		w.Begin(entry)
		if entry.Mode.IsRegular() {
			_, _ = w.Write([]byte("content")) // Close reports any failure
		}
		_ = w.End(nil)
	}
	if err := w.Close(); err != nil {
		f.Fatal(err)
	}
	plain, err := zstd.DecodeTo(nil, packed.Bytes())
	if err != nil {
		f.Fatal(err)
	}
	return plain
}

func makeRemovable(root string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}
