package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"testing"
)

func TestWindowsGetsAZip(t *testing.T) {
	format := formatOf("windows/amd64")
	packed, err := format.pack("top", []file{
		{name: "awf" + format.programSuffix, mode: 0o755, content: []byte("program")},
		{name: "docs/cli.md", mode: 0o644, content: []byte("manual")},
	})
	if err != nil || format.archiveSuffix != ".zip" {
		t.Fatalf("packing a %s: %v", format.archiveSuffix, err)
	}

	unpacked, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"top/awf.exe": "program", "top/docs/cli.md": "manual"} {
		if content, err := fs.ReadFile(unpacked, name); string(content) != want {
			t.Errorf("%s holds %q: %v", name, content, err)
		}
	}
}
