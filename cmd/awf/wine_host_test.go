//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/wine"
)

// windowsHost is a machine whose target is the stand-in for Win32-OpenSSH.
type windowsHost struct {
	*machine
	prefix *wine.Prefix
	// probe is the Windows path of testdata/winprobe.
	probe string
}

func TestWindowsHost(t *testing.T) {
	t.Parallel()
	wine.Run(t, func(t *testing.T, w *wine.Prefix) {
		h := windowsHost{machine: remoteMachine(t, w.Host(t, wine.HostOptions{})), prefix: w}
		h.env = append(h.env, "AWF_WORKER="+w.Worker(t))
		h.probe = w.Build(t, "cmd/awf/testdata/winprobe")

		t.Run("installs", h.checkInstalls)
		t.Run("exec", h.checkExec)
		t.Run("starting directory", h.checkStartingDirectory)
		t.Run("timeout", h.checkTimeout)
		t.Run("lost link", h.checkLostLink)
		t.Run("cp", h.checkCopy)
		t.Run("cp into a directory", h.checkCopyInto)
		t.Run("sync", h.checkSync)
		t.Run("tour", h.checkTour)
		t.Run("mcp", h.checkMCP)
		t.Run("fetch", h.checkFetch)
		t.Run("refusals", h.checkRefusals)
	})
}

func (h windowsHost) checkInstalls(t *testing.T) {
	before, err := filepath.Glob(h.dir + "/*")
	must(t, err)
	if stdout, _ := h.script(t, "echo first").exits(0); stdout != "first\r\n" {
		t.Errorf("the first command printed %q", stdout)
	}
	installed, err := filepath.Glob(h.dir + "/.cache/awf/*")
	must(t, err)
	if len(installed) != 1 || !strings.HasSuffix(installed[0], "-AMD64.exe") {
		t.Errorf("awf installed %q", installed)
	}
	if after, _ := filepath.Glob(h.dir + "/*"); len(after) != len(before)+1 {
		t.Errorf("the profile held %q, and now holds %q", before, after)
	}

	sessions := h.host.Sessions()
	h.script(t, "echo second").exits(0)
	if used := h.host.Sessions() - sessions; used != 1 {
		t.Errorf("the second command took %d sessions", used)
	}
}

func (h windowsHost) checkExec(t *testing.T) {
	words := []string{"two words", `a"b`, `back\`, "%PATH%", "a&b", "", "é"}
	const binary = "\x00\r\n\n\x1a\xff"
	p := h.awf(t, append([]string{"exec", h.target, "--", h.probe, "echo"}, words...)...)
	p.Stdin = strings.NewReader(binary)
	if stdout, _ := p.exits(3); stdout != fmt.Sprintf("%q\n", words)+binary {
		t.Errorf("the command printed %q", stdout)
	}
	h.awf(t, "exec", h.target, "--", "no-such-program").exits(127)
	h.script(t, "exit 256").exits(255)
}

func (h windowsHost) checkStartingDirectory(t *testing.T) {
	for dir, want := range map[string]string{`c:\bin`: `C:\bin`, `\bin`: `C:\bin`, `..\bin`: `C:\bin`, "": `C:\users`} {
		stdout, _ := h.awf(t, "exec", "ssh://"+h.host.Alias+"/C:/users", "-C", dir, "-c", "cd").exits(0)
		if stdout != want+"\r\n" {
			t.Errorf("with -C %q the command starts in %q, want %s", dir, stdout, want)
		}
	}
}

// probes counts the running processes of winprobe. The test's namespace shows no others.
func probes() int {
	count := 0
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline") // The pattern is valid.
	for _, file := range files {
		arguments, _ := os.ReadFile(file) // A process that has ended reads as empty.
		program, _, _ := strings.Cut(string(arguments), "\x00")
		if strings.HasSuffix(program, "winprobe.exe") {
			count++
		}
	}
	return count
}

// startTree runs a command with a child and a grandchild, and waits until all three run.
func (h windowsHost) startTree(t *testing.T, flag string) *process {
	p := h.awf(t, "exec", h.target, flag, "--", h.probe, "tree", "3").start()
	eventually(t, "the grandchild runs", func() bool { return os.Remove(h.dir+"/grown") == nil })
	if running := probes(); running != 3 {
		t.Errorf("%d processes run", running)
	}
	return p
}

func (h windowsHost) checkTimeout(t *testing.T) {
	h.startTree(t, "--timeout=10s").exits(124)
	eventually(t, "the whole tree has ended", func() bool { return probes() == 0 })
}

func (h windowsHost) checkLostLink(t *testing.T) {
	p := h.startTree(t, "--resume=1h")
	h.host.Cut()
	_, stderr := p.exits(255)
	wantAll(t, stderr, "Windows cannot be resumed", "schtasks")
	eventually(t, "the whole tree has ended", func() bool { return probes() == 0 })
}

// portableTree makes a directory whose names Windows can hold.
func portableTree(t *testing.T) string {
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/sub dir/empty", 0o755))
	must(t, os.WriteFile(dir+"/lines.txt", []byte("one\ntwo\r\n"), 0o644))
	must(t, os.WriteFile(dir+"/nothing", nil, 0o644))
	must(t, os.WriteFile(dir+"/sub dir/café.bin", []byte(strings.Repeat("\x00\x1a\xff\n", 300_000)), 0o644))
	return dir
}

func wantSameContents(t *testing.T, original, copied string) {
	t.Helper()
	read := func(dir string) map[string]string {
		contents := map[string]string{}
		must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				contents[name+"/"] = ""
				return err
			}
			content, err := os.ReadFile(filepath.Join(dir, name))
			contents[name] = string(content)
			return err
		}))
		return contents
	}
	if want, got := read(original), read(copied); !maps.Equal(want, got) {
		t.Errorf("%s holds %.30q, want %.30q", copied, got, want)
	}
}

// at names a path on the host.
func (h windowsHost) at(path string) string { return h.host.Alias + ":" + path }

func (h windowsHost) checkCopy(t *testing.T) {
	tree := portableTree(t)
	h.awf(t, "cp", "-r", tree, h.at("copied")).exits(0)
	wantSameContents(t, tree, h.dir+"/copied")

	back := t.TempDir() + "/back"
	h.awf(t, "cp", "-r", h.at(strings.ReplaceAll(wine.Home+"/copied", "/", `\`)), back).exits(0)
	wantSameContents(t, tree, back)
}

// checkCopyInto checks the names that sources get in a directory, where only one side parts a path at a backslash.
func (h windowsHost) checkCopyInto(t *testing.T) {
	tree := portableTree(t)
	h.awf(t, "cp", "-r", tree+"/lines.txt", tree+"/nothing", tree+"/sub dir", h.at(`into\deep\`)).exits(0)
	back := t.TempDir()
	h.awf(t, "cp", "-r", h.at(`into\deep\*.txt`), h.at(`into\deep\nothing`), h.at(`into\deep\sub dir\`), back).exits(0)
	wantSameContents(t, tree, back)

	climber := filepath.Join(t.TempDir(), `..\climbed`)
	must(t, os.WriteFile(climber, nil, 0o600))
	_, stderr := h.awf(t, "cp", climber, h.at("into/deep")).exits(1)
	wantAll(t, stderr, "climbed", "backslash", "hint: ")
	if _, err := os.Lstat(h.dir + "/into/climbed"); err == nil {
		t.Error("the file has left the destination")
	}
}

func (h windowsHost) checkSync(t *testing.T) {
	tree := portableTree(t)
	h.awf(t, "sync", tree, h.at("C:/synced")).exits(0)
	must(t, os.RemoveAll(tree+"/sub dir/empty"))
	must(t, os.Rename(tree+"/nothing", tree+"/lines.txt"))
	h.awf(t, "sync", "--delete", tree, h.at("C:/synced")).exits(0)
	wantSameContents(t, tree, h.prefix.Path("C:/synced"))
	if stdout, _ := h.awf(t, "sync", "--dry-run", tree, h.at("C:/synced")).exits(0); stdout != "" {
		t.Errorf("a further sync would change %s", stdout)
	}

	back := t.TempDir()
	h.awf(t, "sync", h.at("C:/synced"), back).exits(0)
	wantSameContents(t, tree, back)
}

func (h windowsHost) checkTour(t *testing.T) {
	tour, err := filepath.Abs("../../examples/tour.star")
	must(t, err)
	stdout, stderr := h.awf(t, "run", tour, "--env", h.target, "--", "cmd", "absent").exits(0)
	var report struct {
		Platform, Kernel string
		CPUs             int
		Free             int `json:"home_free_mib"`
		Programs         map[string]string
		RunsScripts      bool `json:"tmp_runs_scripts"`
	}
	must(t, json.Unmarshal([]byte(stdout), &report))
	if report.Platform != "windows/amd64" || !strings.Contains(report.Kernel, "Windows") || report.CPUs < 1 ||
		report.Free < 1 || !report.RunsScripts ||
		!strings.HasSuffix(report.Programs["cmd"], "cmd.exe") || report.Programs["absent"] != "" {
		t.Errorf("%s%s", stderr, stdout)
	}
}

func (h windowsHost) checkMCP(t *testing.T) {
	a := h.agent(t)
	a.expect("write", input{"path": "src/a.txt", "content": "one\r\ntwo\r\n"}, "10 bytes")
	a.expect("environments", nil, "working in "+wine.Home)
	a.expect("edit", input{"path": `src\a.txt`, "old": "two", "new": "three"}, "replaced: 1")
	a.expect("read", input{"path": wine.Home + "/src/a.txt", "offset": 2}, `^ +2\tthree`)
	a.expect("ls", input{"path": "src"}, ` 12 a.txt\n`)
	a.expect("glob", input{"path": "src", "pattern": "**/*.txt"}, `^src/a.txt\n`)
	a.expect("grep", input{"path": "src", "pattern": "thr"}, `^src/a.txt:2:three`)
	a.expect("copy", input{"from": "src", "to": "again"}, "copied")
	a.expect("bash", input{"command": "type a.txt", "cwd": "again"}, `one.*three.*exit code 0`)
	a.expect("bash_bg", input{"command": "echo"}, "^error.*Windows")
}

func (h windowsHost) checkFetch(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "served ", r.URL.Path)
	}))
	defer server.Close()
	if stdout, _ := h.awf(t, "fetch", h.target, server.URL+"/page").exits(0); stdout != "served /page" {
		t.Errorf("fetch printed %q", stdout)
	}
}

func (h windowsHost) checkRefusals(t *testing.T) {
	for _, args := range [][]string{
		{"task", "start", h.target, "-c", "echo"},
		{"task", "list", h.target},
		{"shell", h.target, "--keep", "name"},
		{"exec", h.target, "--sudo", "-c", "echo"},
	} {
		p := h.awf(t, args...)
		if err := p.Run(); err == nil {
			t.Errorf("%q succeeded", args)
		}
		wantAll(t, p.stderr.String(), "Windows", "hint: ")
	}

	for _, call := range []string{
		`wf.env.symlink("x", "link")`,
		`wf.env.task("echo")`,
		`wf.agent("helper", command = "echo").run("Begin.")`,
		`wf.open(wf.env.target, sudo = True).exec("echo")`,
	} {
		stdout, stderr := h.workflow(t, "return wf.catch(lambda: "+call+").error.kind").exits(0)
		if stdout != "\"unsupported\"\n" {
			t.Errorf("%s gave %s%s", call, stdout, stderr)
		}
	}

	tree := t.TempDir()
	unfit := []string{"aux.c", "a:b", `..\escaped`, "dot."}
	for _, name := range append(unfit, "fit") {
		must(t, os.WriteFile(filepath.Join(tree, name), []byte(name), 0o600))
	}
	_, stderr := h.awf(t, "cp", "-r", tree, h.at("names")).exits(1)
	wantAll(t, stderr, "aux.c", "a:b", "escaped", "dot.")
	for _, name := range unfit {
		must(t, os.Remove(filepath.Join(tree, name)))
	}
	wantSameContents(t, tree, h.dir+"/names")
	for _, name := range []string{"escaped", "link"} {
		if _, err := os.Lstat(filepath.Join(h.dir, name)); err == nil {
			t.Errorf("%s was made", name)
		}
	}
}
