package workerbin

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOverrideIsSharedUntilItChanges(t *testing.T) {
	path := filepath.Join(t.TempDir(), "worker")
	var file overrideFile
	builds := map[string]bool{}
	for _, want := range []string{"a worker", "a rebuilt worker"} {
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
		first, build, err := file.read(path)
		if err != nil || string(first) != want || builds[build] {
			t.Fatalf("got %q of build %s (%v), want %q of a new build", first, build, err, want)
		}
		builds[build] = true

		second, _, err := file.read(path)
		if err != nil || &second[0] != &first[0] {
			t.Errorf("an unchanged file was read again (%v)", err)
		}
	}
}
