// Package localfile writes the files that a command's flags name on this machine.
package localfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
)

// standardStream returns the stream of this process that path names, or nil. If that stream leads to a
// file, replacing the file would lose all else that is written to it.
func standardStream(path string) *os.File {
	switch filepath.Clean(path) {
	case "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1":
		return os.Stdout
	case "/dev/stderr", "/dev/fd/2", "/proc/self/fd/2":
		return os.Stderr
	}
	return nil
}

// Check returns an error if [Save] could not write to path, so that a command can refuse before
// it does its work. It leaves the file as it is.
func Check(path string) error {
	info, err := os.Stat(path)
	switch {
	case standardStream(path) != nil:
		return nil
	case err == nil && info.IsDir():
		return fmt.Errorf("%s is a directory", path)
	case err == nil && !info.Mode().IsRegular():
		return nil
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".awf-")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	probe.Close()
	return os.Remove(probe.Name())
}

// Copy is io.Copy without ReadFrom and WriteTo. A file's ReadFrom would report a
// failed download as a failure to write the file.
func Copy(w io.Writer, r io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, make([]byte, 256<<10))
	return err
}

// Save replaces a file atomically. A standard stream, a device or a FIFO is simply written to.
func Save(ctx context.Context, path string, content io.Reader) error {
	if stream := standardStream(path); stream != nil {
		return cli.Interruptibly(ctx, func() error { return Copy(stream, content) })
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return cli.Interruptibly(ctx, func() error {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			defer file.Close()
			return Copy(file, content)
		})
	}

	here, err := local.New(local.Options{})
	if err != nil {
		return err
	}
	defer here.Close()
	err = here.Write(ctx, path, content, envs.WriteOptions{})
	if envs.KindOf(err) == envs.ErrCallback {
		return errors.Unwrap(err) // The content failed, not the file.
	}
	return err
}
