package foldfs_test

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/awf/awf/envs/internal/testenv/foldfs"
)

func TestSpellingsNameOneFile(t *testing.T) {
	const composed, decomposed = "r\u00e9sum\u00e9", "RE\u0301SUME\u0301"
	dir := foldfs.Dir(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	holdsOnly := func(sub, name, content string) {
		t.Helper()
		names, err := fs.Glob(os.DirFS(dir+sub), "*")
		check(err)
		got, err := os.ReadFile(dir + sub + "/" + composed)
		check(err)
		if !slices.Equal(names, []string{name}) || string(got) != content {
			t.Fatalf("%s holds %q with %q, want %q with %q", sub, names, got, name, content)
		}
	}

	check(os.Mkdir(dir+"/Docs", 0o755))
	err := os.Mkdir(dir+"/docs", 0o755)
	if !errors.Is(err, fs.ErrExist) {
		t.Errorf("making docs beside Docs: %v", err)
	}
	check(os.WriteFile(dir+"/docs/"+decomposed, []byte("first"), 0o644))
	holdsOnly("/DOCS", decomposed, "first")

	check(os.WriteFile(dir+"/draft", []byte("second"), 0o644))
	check(os.Rename(dir+"/DRAFT", dir+"/Docs/"+composed))
	check(os.Rename(dir+"/docs", dir+"/Papers"))
	holdsOnly("/papers", decomposed, "second")

	check(os.Remove(dir + "/papers/" + composed))
	check(os.WriteFile(dir+"/papers/"+composed, []byte("third"), 0o644))
	holdsOnly("/Papers", composed, "third")

	one, err := os.Stat(dir + "/papers")
	check(err)
	other, err := os.Stat(dir + "/PAPERS")
	check(err)
	if !os.SameFile(one, other) {
		t.Error("two spellings of a directory are not the same file")
	}
	check(os.RemoveAll(dir + "/PAPERS"))
}
