package local_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

func TestUnpackReplacesAFileThatAppearsInANewDirectory(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	env := testenv.Local(t)
	from := t.TempDir()
	to := filepath.Join(t.TempDir(), "new")
	names := []string{"a", "b", "c"}
	modified := time.Unix(1_600_000_000, 0)
	for _, name := range names {
		file := filepath.Join(from, name)
		check(os.WriteFile(file, []byte("content of "+name), 0o600))
		check(os.Chmod(file, 0o466))
		check(os.Chtimes(file, modified, modified))
	}
	var stream bytes.Buffer
	check(env.Pack(t.Context(), from, &stream, envs.PackOptions{}))

	check(env.Unpack(t.Context(), to, &stream, envs.UnpackOptions{OnChange: func(change envs.Change) {
		check(change.Err)
		if change.Path == "a" {
			check(os.WriteFile(filepath.Join(to, "b"), []byte("what another writer has left"), 0o600))
		}
	}}))

	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(to, name))
		check(err)
		stat, err := os.Stat(filepath.Join(to, name))
		check(err)
		if string(content) != "content of "+name || stat.Mode() != 0o466 || !stat.ModTime().Equal(modified) {
			t.Errorf("%s holds %q, with the mode %v and the time %v", name, content, stat.Mode(), stat.ModTime())
		}
	}
	left, err := os.ReadDir(to)
	check(err)
	if len(left) != len(names) {
		t.Errorf("the directory holds %v", left)
	}
}
