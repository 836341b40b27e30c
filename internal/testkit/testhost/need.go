package testhost

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Need returns the path of program. Where it is not installed the test is
// skipped, or fails if AWF_TEST_NO_SKIP is 1.
func Need(t testing.TB, program string) string {
	t.Helper()
	if path, ok := find(program); ok {
		return path
	}
	if os.Getenv("AWF_TEST_NO_SKIP") == "1" {
		t.Fatalf("%s is not installed, and AWF_TEST_NO_SKIP=1 forbids skipping", program)
	}
	t.Skipf("%s is not installed", program)
	return ""
}

// find looks in PATH, then where systems keep servers and their parts.
func find(program string) (path string, ok bool) {
	for _, dir := range []string{"", "/usr/sbin", "/usr/local/sbin", "/usr/lib/openssh", "/usr/libexec/openssh", "/usr/lib/ssh", "/usr/libexec"} {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, true
		}
	}
	return "", false
}

// Unshare returns a command prefix that gives a program mounts of its own. Where
// that cannot be had, it skips or fails as [Need] does.
func Unshare(t testing.TB) string {
	t.Helper()
	unshare := Need(t, "unshare")
	if err := exec.Command(unshare, "-rm", "true").Run(); err != nil && os.Getenv("AWF_TEST_NO_SKIP") == "1" {
		t.Fatalf("cannot make a mount namespace: %v", err)
	} else if err != nil {
		t.Skipf("cannot make a mount namespace: %v", err)
	}
	return unshare + " -rm"
}
