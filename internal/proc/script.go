//go:build unix

package proc

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// ShellFallback returns the argv with which sh runs a script that has no "#!" line, as
// execvp does. Its first word is the shell's path. Err is the failure to execute the file
// at path from the directory dir. The result is nil if err has another cause, or if the
// file is binary, such as a program for another CPU.
func ShellFallback(err error, dir, path string, argv []string) []string {
	if !errors.Is(err, syscall.ENOEXEC) {
		return nil
	}
	fullPath := path
	if dir != "" && !filepath.IsAbs(path) {
		fullPath = dir + "/" + path
	}
	file, err := os.Open(fullPath)
	if err != nil {
		return nil
	}
	defer file.Close()

	start := make([]byte, 256)
	n, _ := file.Read(start) // An empty file is an empty script.
	firstLine, _, _ := bytes.Cut(start[:n], []byte("\n"))
	if bytes.IndexByte(firstLine, 0) >= 0 {
		return nil
	}
	return slices.Concat([]string{"/bin/sh", "--", path}, argv[1:])
}
