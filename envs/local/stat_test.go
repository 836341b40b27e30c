//go:build unix

package local_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/awf/awf/envs/internal/testenv"
)

func TestReadDirSkipsEntriesThatVanish(t *testing.T) {
	dir := t.TempDir()
	for i := range 700 {
		must(t, os.WriteFile(fmt.Sprint(dir, "/", i), nil, 0o600))
	}
	file, err := os.Open(dir)
	must(t, err)
	defer file.Close()
	names, err := file.Readdirnames(0)
	must(t, err)

	var listed []string
	for entry, err := range testenv.Local(t).ReadDir(t.Context(), dir) {
		must(t, err)
		if listed == nil {
			for _, name := range names[1:699] {
				must(t, os.Remove(dir+"/"+name))
			}
		}
		listed = append(listed, entry.Name)
	}
	if want := []string{names[0], names[699]}; !slices.Equal(listed, want) {
		t.Errorf("listed %q, want %q", listed, want)
	}
}
