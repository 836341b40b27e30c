package testhost

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// serverDirs are where systems keep servers and their parts, outside a user's PATH.
var serverDirs = []string{
	"/usr/sbin", "/usr/local/sbin", "/usr/lib/openssh", "/usr/libexec/openssh", "/usr/lib/ssh", "/usr/libexec",
}

// Need returns the path of program. Where it is not installed the test is
// skipped, or fails if AWF_TEST_NO_SKIP is 1.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, ok := find(program)
	if !ok {
		SkipOrFail(t, program+" is not installed")
	}
	return path
}

// SkipIfShort skips the test under -short, whatever AWF_TEST_NO_SKIP says.
// The reason names what makes the test slow, such as "it starts sshd".
func SkipIfShort(t testing.TB, reason string) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped by -short: " + reason)
	}
}

// Unshare returns a command prefix that gives a program mounts of its own. Where
// that cannot be had, it skips or fails as [Need] does. Under -short it skips.
func Unshare(t testing.TB) string {
	t.Helper()
	SkipIfShort(t, "it makes a mount namespace")
	unshare := Need(t, "unshare")
	if err := exec.Command(unshare, "-rm", "true").Run(); err != nil {
		SkipOrFail(t, "cannot make a mount namespace: "+err.Error())
	}
	return unshare + " -rm"
}

// PowerShell returns the arguments that start pwsh with a scratch home. Debian has no package
// of it, so the test skips without it, whatever AWF_TEST_NO_SKIP says. Under -short it skips too.
func PowerShell(t testing.TB) []string {
	t.Helper()
	SkipIfShort(t, "it starts PowerShell")
	pwsh, found := find("pwsh")
	if !found {
		t.Skip("pwsh is not installed")
	}
	return []string{
		"env", "HOME=" + t.TempDir(), "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", pwsh,
	}
}

// SkipOrFail ends a test that this machine cannot run. It skips, unless AWF_TEST_NO_SKIP is 1.
func SkipOrFail(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("AWF_TEST_NO_SKIP") == "1" {
		t.Fatalf("%s, and AWF_TEST_NO_SKIP=1 forbids skipping", reason)
	}
	t.Skip(reason)
}

// find looks for program in PATH, then in serverDirs.
func find(program string) (path string, ok bool) {
	if path, err := exec.LookPath(program); err == nil {
		return path, true
	}
	for _, dir := range serverDirs {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, true
		}
	}
	return "", false
}
