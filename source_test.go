package awf

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The other tests run a worker built from the embedded source. This one says what
// to add when that fails, and covers the other systems' imports.
func TestWorkerSourceIsComplete(t *testing.T) {
	checkSource(t, workerSource, "./cmd/awf-worker", "source.go")
}

func TestAwfSourceIsComplete(t *testing.T) {
	checkSource(t, awfSource, "./cmd/awf", "source_awf.go")
}

// checkSource fails unless source, which the file embedder declares, holds all that program needs.
func checkSource(t *testing.T, source fs.FS, program, embedder string) {
	root, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	const format = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}
{{end}}{{range .EmbedFiles}}{{$.Dir}}/{{.}}
{{end}}{{end}}`
	for _, goos := range []string{"linux", "darwin", "freebsd", "windows"} {
		list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", format, program)
		list.Env = append(list.Environ(), "GOOS="+goos, "GOARCH=amd64", "CGO_ENABLED=0")
		list.Stderr = os.Stderr
		files, err := list.Output()
		if err != nil || len(files) == 0 {
			t.Fatalf("go list printed %q: %v", files, err)
		}
		for line := range strings.Lines(string(files)) {
			name := strings.TrimPrefix(strings.TrimSpace(line), root+"/")
			if _, err := fs.Stat(source, name); name != "" && err != nil {
				t.Errorf("%s for %s needs %s: embed %s/*%s in %s", program, goos, name, filepath.Dir(name),
					filepath.Ext(name), embedder)
			}
		}
	}
}
