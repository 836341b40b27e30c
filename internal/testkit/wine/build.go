package wine

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const module = "github.com/awf/awf"

// deleteFallback is a file that an overlay adds to each program. It makes Go delete files as on
// old versions of Windows, since os.RemoveAll and Root.Remove otherwise fail under Wine 8.
// Changing Go's own file would work too, but then every package would be compiled again.
const deleteFallback = `package %s

import _ "unsafe"

//go:linkname wineDeleteFallback internal/syscall/windows.TestDeleteatFallback
var wineDeleteFallback bool

func init() { wineDeleteFallback = true }
`

const linkerFlags = "-ldflags=-s -w -checklinkname=0 -X " + module + "/cmd/internal/helper.build=test"

// Build builds the program in dir, which is relative to the module's root, and returns its
// Windows path. A prefix builds each program once.
func (w *Prefix) Build(t testing.TB, dir string) string {
	t.Helper()
	program := "C:/bin/" + path.Base(dir) + ".exe"
	w.compile(t, dir, program, "wine_overlay.go", "build", "-buildvcs=false")
	return program
}

// BuildTest is like [Prefix.Build], for the tests of a package.
func (w *Prefix) BuildTest(t testing.TB, dir string) string {
	t.Helper()
	program := "C:/bin/" + strings.ReplaceAll(dir, "/", "-") + ".test.exe"
	w.compile(t, dir, program, "wine_overlay_test.go", "test", "-c", "-vet=off")
	return program
}

// Worker builds the Windows worker, and returns its path on this machine, for AWF_WORKER.
func (w *Prefix) Worker(t testing.TB) string {
	t.Helper()
	return w.Path(w.Build(t, "cmd/awf-worker"))
}

// Test runs the tests of the package in dir as a Windows program, beside a copy of their
// testdata, and returns what they printed. The flags are a test binary's, such as -test.run=Name.
func (w *Prefix) Test(t *testing.T, dir string, flags ...string) string {
	t.Helper()
	program := w.BuildTest(t, dir)
	workDir, err := os.MkdirTemp(w.Path("C:/"), "package")
	check(t, err)
	_, source := locate(t, dir)
	testdata := filepath.Join(source, "testdata")
	if _, err := os.Stat(testdata); err == nil {
		output(t, exec.Command("cp", "-R", testdata, workDir))
	}

	defaults := []string{"-test.v"}
	if deadline, ok := t.Deadline(); ok {
		defaults = append(defaults, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	cmd := w.Command(t.Context(), program, append(defaults, flags...)...)
	cmd.Dir = workDir
	cmd.WaitDelay = 10 * time.Second // A process that the tests leak would keep the pipe open.
	printed, err := cmd.CombinedOutput()
	checkOutcome(t, string(printed), err)
	return string(printed)
}

// compile runs a go command that writes program, with deleteFallback in the package as the file added.
func (w *Prefix) compile(t testing.TB, dir, program, added string, command ...string) {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.built[program] {
		return
	}

	name, source := locate(t, dir)
	content := filepath.Join(w.dir, "overlay.go")
	check(t, os.WriteFile(content, fmt.Appendf(nil, deleteFallback, name), 0o600))
	encoded, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(source, added): content}})
	check(t, err)
	overlay := filepath.Join(w.dir, "overlay.json")
	check(t, os.WriteFile(overlay, encoded, 0o600))

	flags := []string{linkerFlags, "-overlay", overlay, "-o", w.Path(program), path.Join(module, dir)}
	output(t, goForWindows(t, slices.Concat(command, flags)...))
	w.built[program] = true
}

// locate returns the name of the package in dir, and its absolute directory.
func locate(t testing.TB, dir string) (name, source string) {
	t.Helper()
	listed := output(t, goForWindows(t, "list", "-find", "-f", "{{.Name}} {{.Dir}}", path.Join(module, dir)))
	name, source, _ = strings.Cut(strings.TrimSpace(listed), " ")
	return name, source
}

func goForWindows(t testing.TB, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Env = append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	return cmd
}
