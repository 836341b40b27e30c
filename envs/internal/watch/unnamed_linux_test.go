package watch

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAFileWithoutANameIsNotReported(t *testing.T) {
	dir := t.TempDir()
	w := start(t, []string{dir}, onlyNative, changesUnseen, nil)
	unnamed, err := os.OpenFile(dir, unix.O_TMPFILE|os.O_RDWR, 0o600)
	if err != nil {
		t.Skipf("this file system has no files without a name: %v", err)
	}
	defer unnamed.Close()
	_, err = unnamed.WriteString("content")
	must(t, err)

	// A real file may have a name of the same form.
	named := dir + "/#0"
	must(t, os.WriteFile(named, nil, 0o600))
	must(t, os.WriteFile(dir+"/last", nil, 0o600))
	paths, _ := collect(t, w, dir+"/last")
	slices.Sort(paths)
	if want := []string{named, dir + "/last"}; !slices.Equal(slices.Compact(paths), want) {
		t.Errorf("got %q, want %q", paths, want)
	}
	must(t, os.Remove(named))
	await(t, w, named)
}
