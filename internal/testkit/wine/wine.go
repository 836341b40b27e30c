// Package wine runs Windows programs for tests, under the Wine that scripts/unpack-wine
// prepares. Each test gets a scratch prefix, which is Wine's word for one Windows
// installation, in namespaces that have no network but loopback and that end with the test.
package wine

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// user has a space and an accent, which careless quoting and code pages break.
// scripts/unpack-wine makes the profile for the same name.
const user = "Jo Doé"

// Home is the user's profile directory.
const Home = "C:/users/" + user

// installation is where scripts/unpack-wine puts Wine. It is worked out before any
// TestMain can point the cache elsewhere.
var installation = findInstallation()

func findInstallation() string {
	if dir := os.Getenv("AWF_TEST_WINE"); dir != "" {
		return dir
	}
	cache, _ := os.UserCacheDir() // Without one, Wine is not found.
	return filepath.Join(cache, "awf-ci", "wine")
}

// Prefix is a running Windows installation, whose only drive is C.
type Prefix struct {
	// Env holds the NAME=value pairs that every program starts with. A test may add to it.
	Env []string

	dir string

	mu    sync.Mutex // is held while a program is built
	built map[string]bool
}

// Run calls test with a new prefix. It does so in a child process, which runs the calling
// test again inside the namespaces, so test must start the servers that it needs.
// Without Wine the test is skipped, as by [testhost.Need]. Under -short it is always skipped.
func Run(t *testing.T, test func(t *testing.T, w *Prefix)) {
	t.Helper()
	testhost.SkipIfShort(t, "it starts Wine")
	if _, err := os.Stat(filepath.Join(installation, "ready")); err != nil {
		testhost.SkipOrFail(t, "Wine is missing: scripts/unpack-wine provides it")
	}
	if !isIsolated() {
		runIsolated(t)
		return
	}
	test(t, start(t))
}

// start copies the prepared prefix, and runs Wine's services until the test ends.
func start(t *testing.T) *Prefix {
	t.Helper()
	scratch := testhost.ShortDir(t)
	w := &Prefix{dir: filepath.Join(scratch, "prefix"), built: map[string]bool{}}
	w.Env = []string{"WINEPREFIX=" + w.dir, "HOME=" + scratch, "TMPDIR=" + scratch, "USER=" + user}
	output(t, exec.Command("cp", "-a", filepath.Join(installation, "prefix"), w.dir))

	// These get no pipes, since the services that they start would keep those open.
	check(t, w.server("--persistent").Run())
	t.Cleanup(func() {
		_ = w.server("--kill").Run() // It fails if the server has gone already.
		check(t, w.server("--wait").Run())
	})
	check(t, w.Command(t.Context(), "cmd.exe", "/c", "exit").Run())
	return w
}

func (w *Prefix) server(flag string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(installation, "bin", "wineserver"), flag)
	cmd.Env = w.Env
	return cmd
}

// Path returns where this machine keeps a Windows path, such as C:/x or C:\x.
func (w *Prefix) Path(windowsPath string) string {
	slashed := strings.ReplaceAll(windowsPath, `\`, "/")
	return filepath.Join(w.dir, "drive_c", strings.TrimPrefix(slashed, "C:"))
}

// Command prepares a Windows program, which starts in [Home].
func (w *Prefix) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	program = strings.ReplaceAll(program, "/", `\`)
	cmd := exec.CommandContext(ctx, filepath.Join(installation, "bin", "wine"), append([]string{program}, args...)...)
	cmd.Env = slices.Clone(w.Env)
	cmd.Dir = w.Path(Home)
	return cmd
}

// output runs a command that must succeed, and returns its stdout.
func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("wine: %s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("wine: %v", err)
	}
}
