package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type file struct {
	name    string
	mode    int64
	content []byte
}

// commonFiles returns what every archive holds beside its programs.
func commonFiles(ctx context.Context) ([]file, error) {
	manual, err := output(exec.CommandContext(ctx, "go", "run", "./cmd/awf", "help", "--man"))
	if err != nil {
		return nil, err
	}
	notices, err := licences(ctx)
	if err != nil {
		return nil, err
	}
	files := []file{
		{name: "awf.1", mode: 0o644, content: manual},
		{name: "THIRD_PARTY_LICENSES", mode: 0o644, content: notices},
	}
	for _, pattern := range []string{"LICENSE", "*.md", "docs/*.md", "examples/*.star", "cmd/awf/completions/*"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			name := strings.TrimPrefix(path, "cmd/awf/")
			files = append(files, file{name: name, mode: 0o644, content: content})
		}
	}
	return files, nil
}

// licences returns the licences of Go and of the modules that awf links, which require that a copy
// goes with the program.
func licences(ctx context.Context) ([]byte, error) {
	const format = `{{if .Standard}}Go {{context.GOROOT}}` +
		`{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}`
	listed, err := output(exec.CommandContext(ctx, "go", "list", "-deps", "-f", format, "./cmd/awf"))
	if err != nil {
		return nil, err
	}
	var all bytes.Buffer
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(listed)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !strings.Contains(entry.Name(), "LICEN") && !strings.HasPrefix(entry.Name(), "NOTICE") {
				continue
			}
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(&all, "==== %s\n\n%s\n", module, text)
		}
	}
	return all.Bytes(), nil
}

// archive packs files under one directory. It records no time or owner, so that builds are reproducible.
func archive(dir string, files []file) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipper)
	for _, f := range files {
		header := &tar.Header{
			Name:    dir + "/" + f.name,
			Mode:    f.mode,
			Size:    int64(len(f.content)),
			ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC),
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), zipper.Close())
	return packed.Bytes(), err
}
