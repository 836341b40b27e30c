// Package foldfs gives tests a directory that ignores letter case and Unicode
// normalisation in names, as a Mac's disk does. A name keeps the spelling with which
// it was created, even when another file is renamed over it.
//
// On Linux the directory is a FUSE mount. There, a rename that changes only the
// spelling of a name does nothing, because the kernel sees one file on both sides.
package foldfs

import "testing"

// Dir returns an empty directory that folds names, and lasts until the test ends.
// Where the machine cannot provide one the test is skipped, whatever
// AWF_TEST_NO_SKIP says: no package can give a container the use of FUSE.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := foldingDir(t)
	if err != nil {
		t.Skipf("no file system that folds names: %v", err)
	}
	return dir
}
