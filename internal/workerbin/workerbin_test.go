package workerbin

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"go.uber.org/goleak"

	"github.com/awf/awf/internal/hint"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var tinySource = fstest.MapFS{
	"go.mod":                 {Data: []byte("module " + module + "\n\ngo 1.26\n")},
	"cmd/awf-worker/main.go": {Data: []byte("package main\n\nfunc main() {}\n")},
}

// isolate gives awf an empty cache, and leaves Go its own.
func isolate(t *testing.T) {
	t.Helper()
	goCache, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("AWF_WORKER", "")
}

func supplier(t *testing.T, source fstest.MapFS, opts Options) *Supplier {
	t.Helper()
	s, err := NewCatalog(source).Supplier(opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func load(t *testing.T, s *Supplier) [sha256.Size]byte {
	t.Helper()
	_, sum, err := s.Load(t.Context(), runtime.GOOS, runtime.GOARCH)
	if err != nil {
		t.Error(err)
	}
	return sum
}

func TestBuildIDIgnoresOnlyTests(t *testing.T) {
	isolate(t)
	base := supplier(t, tinySource, Options{}).Build()
	for file, same := range map[string]bool{"a_test.go": true, "a.go": false, "go.mod": false} {
		source := maps.Clone(tinySource)
		source[file] = &fstest.MapFile{}
		if got := supplier(t, source, Options{}).Build(); (got == base) != same {
			t.Errorf("with %s the id is %s, and without %s", file, got, base)
		}
	}
}

func skipBuildIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped by -short: it builds a program")
	}
}

func TestBuildsOnceWhateverTheUsersSettings(t *testing.T) {
	skipBuildIfShort(t)
	isolate(t)
	t.Setenv("GOFLAGS", "-mod=vendor -race")
	t.Setenv("GOWORK", "/nowhere/go.work")
	t.Setenv("GO111MODULE", "off")
	t.Setenv("GOOS", "plan9")
	var notices bytes.Buffer
	builds := func() int { return strings.Count(notices.String(), "building the worker") }
	fresh := func() *Supplier { return supplier(t, tinySource, Options{Notices: &notices}) }

	s := fresh()
	var loads sync.WaitGroup
	for range 8 {
		loads.Go(func() { load(t, s) })
	}
	loads.Wait()
	if load(t, fresh()) != load(t, s) || builds() != 1 {
		t.Fatalf("the worker was not kept; notices: %q", &notices)
	}

	dir, _ := cacheDir()
	cached := key{build: s.Build(), goos: runtime.GOOS, goarch: runtime.GOARCH}
	if err := os.Truncate(filepath.Join(dir, cached.fileName()), 1000); err != nil {
		t.Fatal(err)
	}
	if load(t, fresh()) != load(t, s) || builds() != 2 {
		t.Errorf("a damaged cache was not rebuilt; notices: %q", &notices)
	}
}

func TestWithoutGo(t *testing.T) {
	skipBuildIfShort(t)
	isolate(t)
	prebuilt := t.TempDir()
	if _, err := NewCatalog(tinySource).Write(t.Context(), prebuilt, runtime.GOOS, runtime.GOARCH); err != nil {
		t.Fatal(err)
	}
	opts := Options{Prebuilt: os.DirFS(prebuilt)}
	t.Setenv("PATH", "")
	load(t, supplier(t, tinySource, opts))

	newer := maps.Clone(tinySource)
	newer["a.go"] = &fstest.MapFile{}
	_, _, err := supplier(t, newer, opts).Load(t.Context(), runtime.GOOS, runtime.GOARCH)
	platform := runtime.GOOS + "/" + runtime.GOARCH
	if err == nil || !strings.Contains(err.Error(), platform) || !strings.Contains(hint.Of(err), "AWF_WORKER") {
		t.Errorf("with only another build's worker: %v, hint %q", err, hint.Of(err))
	}

	path := filepath.Join(t.TempDir(), "mine")
	t.Setenv("AWF_WORKER", path)
	if _, err := NewCatalog(tinySource).Supplier(opts); err == nil {
		t.Error("a missing AWF_WORKER was accepted")
	}
	if err := os.WriteFile(path, []byte("mine"), 0o700); err != nil {
		t.Fatal(err)
	}
	if load(t, supplier(t, tinySource, opts)) != sha256.Sum256([]byte("mine")) {
		t.Error("AWF_WORKER did not come first")
	}
}
