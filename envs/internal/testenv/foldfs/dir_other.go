//go:build !linux || arm

package foldfs

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// foldingDir returns a temporary directory, if that folds names by itself.
func foldingDir(t testing.TB) (string, error) {
	dir := t.TempDir()
	err := os.Mkdir(filepath.Join(dir, "\u00e9"), 0o700)
	if err != nil {
		t.Fatal(err)
	}
	err = os.Remove(filepath.Join(dir, "E\u0301"))
	if err != nil {
		return "", errors.New("the temporary directory tells spellings apart")
	}
	return dir, nil
}
