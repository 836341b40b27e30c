//go:build unix

package proc

import (
	"fmt"
	"os"
	"path/filepath"
)

// startPath is taken before the program can change its directory.
var startPath = func() string {
	// This comes first because os.Executable needs /proc, and sees past a wrapper.
	if filepath.IsAbs(os.Args[0]) {
		return os.Args[0]
	}
	path, _ := os.Executable() // If this fails, Executable falls back on /proc.
	return path
}()

// Executable returns a path that runs this program, even if its file has been
// removed, where the system allows that.
func Executable() string {
	if _, err := os.Stat(startPath); err == nil {
		return startPath
	}
	return fmt.Sprintf("/proc/%d/exe", os.Getpid())
}
