package wine

import (
	"os"
	"path/filepath"
	"testing"
)

// TestPrefix runs this as a Windows program. It needs the overlay, and random numbers.
func TestRemovingATree(t *testing.T) {
	tree := filepath.Join(t.TempDir(), "tree")
	check(t, os.MkdirAll(filepath.Join(tree, "below"), 0o700))
	check(t, os.RemoveAll(tree))
	if _, err := os.Stat(tree); !os.IsNotExist(err) {
		t.Errorf("the tree is still there: %v", err)
	}
}
