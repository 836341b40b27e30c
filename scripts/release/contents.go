package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

type file struct {
	name    string
	mode    int64
	content []byte
}

// commonFiles returns what every archive holds beside its programs.
func commonFiles(ctx context.Context, platforms []string) ([]file, error) {
	manual, err := output(exec.CommandContext(ctx, "go", "run", "./cmd/awf", "help", "--man"))
	if err != nil {
		return nil, err
	}
	notices, err := licences(ctx, platforms)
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
			name := strings.TrimPrefix(filepath.ToSlash(path), "cmd/awf/")
			files = append(files, file{name: name, mode: 0o644, content: content})
		}
	}
	return files, nil
}

// licences returns the licences of Go and of the modules that awf links on any of the platforms,
// which require that a copy goes with the program.
func licences(ctx context.Context, platforms []string) ([]byte, error) {
	const format = `{{if .Standard}}Go {{context.GOROOT}}` +
		`{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}`
	var listed []byte
	for _, platform := range platforms {
		goos, goarch, _ := strings.Cut(platform, "/")
		list := exec.CommandContext(ctx, "go", "list", "-deps", "-f", format, "./cmd/awf")
		list.Env = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch)
		modules, err := output(list)
		if err != nil {
			return nil, err
		}
		listed = append(listed, modules...)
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
