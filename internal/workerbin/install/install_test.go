//go:build unix

package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

const (
	stem    = "worker-0123456789abcdef-Linux-x86_64"
	content = "123456789"
	name    = stem + "-cbf43926" // CRC-32's check value
)

func write(t *testing.T, dir, name string, age time.Duration) string {
	t.Helper()
	path, then := filepath.Join(dir, name), time.Now().Add(-age)
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(path, then, then); err != nil {
		t.Fatal(err)
	}
	return path
}

func install(t *testing.T, dir string) {
	t.Helper()
	upload := write(t, dir, "upload-0000000000000000", 0)
	if err := Install(upload, fmt.Sprintf("%x", sha256.Sum256([]byte(content))), stem); err != nil {
		t.Fatal(err)
	}
}

func list(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestCheckNoticesAChange(t *testing.T) {
	dir := t.TempDir()
	install(t, dir)
	path := filepath.Join(dir, name)
	if err := Check(path); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte("123456788"), 0o700); err != nil {
		t.Fatal(err)
	}
	if Check(path) == nil {
		t.Error("a changed worker passed")
	}
}

func TestInstallRefusesAnotherHash(t *testing.T) {
	dir := t.TempDir()
	err := Install(write(t, dir, "upload", 0), fmt.Sprintf("%x", sha256.Sum256(nil)), stem)
	if got := list(t, dir); err == nil || slices.Contains(got, name) {
		t.Errorf("Install: %v, leaving %q", err, got)
	}
}

func TestTidy(t *testing.T) {
	const (
		old    = 2 * maxIdle
		held   = "worker-aaaaaaaaaaaaaaaa-Linux-x86_64-cbf43926"
		used   = "worker-bbbbbbbbbbbbbbbb-Linux-x86_64-cbf43926"
		unused = "worker-cccccccccccccccc-Linux-x86_64-cbf43926"
		active = "upload-1111111111111111"
	)
	dir := t.TempDir()
	defer Hold(write(t, dir, held, old))()
	if err := Check(write(t, dir, used, old)); err != nil {
		t.Fatal(err)
	}
	write(t, dir, unused, old)
	write(t, dir, stem+"-00000000", 0)
	write(t, dir, active, time.Minute)
	write(t, dir, "upload-2222222222222222", 2*maxUploadAge)
	write(t, dir, "upload-notes", old)
	write(t, dir, "worker-notes", old)

	install(t, dir)
	Tidy(filepath.Join(dir, name))
	want := []string{active, "upload-notes", name, held, used, "worker-notes"}
	if got := list(t, dir); !slices.Equal(got, want) {
		t.Errorf("left %q, want %q", got, want)
	}
}
