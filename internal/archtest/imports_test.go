package archtest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/awf/awf"
	root   = "../.."
)

// goList runs go list on all our packages.
func goList(t *testing.T, flags ...string) string {
	t.Helper()
	// Listing the directories here tells go test's cache that they matter.
	err := filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	list := exec.Command("go", slices.Concat([]string{"list"}, flags, []string{"./..."})...)
	list.Dir, list.Stderr = root, os.Stderr
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

// dependencies maps each of our packages to all that it links, tests aside. Ours
// are named by their directories, and the root package is ".".
func dependencies(t *testing.T) map[string][]string {
	t.Helper()
	output := goList(t, "-f", `{{.ImportPath}} {{join .Deps " "}}`)
	graph := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(output, module, ".")) {
		names := strings.Fields(line)
		graph[names[0]] = names[1:]
	}
	return graph
}

// within reports whether name is one of the trees, or below one. "." is the root
// package alone.
func within(name string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool {
		return name == tree || tree != "." && strings.HasPrefix(name, tree+"/")
	})
}

func TestImportsRunOneWay(t *testing.T) {
	const ssh, starlark = "golang.org/x/crypto/ssh", "go.starlark.net"
	graph := dependencies(t)
	for _, rule := range []struct {
		tree, except string
		mustNotLink  []string
	}{
		{"./envs", "", []string{".", "./transport", "./engine", ssh}},
		{"./transport", "", []string{".", "./envs", "./engine"}},
		{"./engine", "", []string{".", "./transport", "./envs/local", "./envs/remote", "./envs/worker", ssh}},
		{"./engine", "./engine/script", []string{starlark}},
		{".", "", []string{"./engine", starlark}},
		{"./cmd/awf", "", []string{"testing", "github.com/santhosh-tekuri/jsonschema"}},
		{"./cmd/awf-worker", "", []string{
			".", "./transport", "./engine", "testing", ssh, "github.com/pkg/sftp", "golang.org/x/net", starlark,
			"github.com/santhosh-tekuri/jsonschema", "github.com/modelcontextprotocol",
		}},
	} {
		covered := false
		for name, linked := range graph {
			if !within(name, rule.tree) || within(name, rule.except) {
				continue
			}
			covered = true
			for _, dependency := range linked {
				if within(dependency, rule.mustNotLink...) {
					t.Errorf("%s must not link %s", name, dependency)
				}
			}
		}
		if !covered {
			t.Errorf("no package is in %s", rule.tree)
		}
	}
}

// layers orders the top-level folders. A package, and its tests, may import only from
// its own folder and from those of a greater number.
var layers = map[string]int{
	"scripts": 0, "cmd": 0, "runner": 1, "": 2, "engine": 2, "envs": 3, "transport": 3, "internal": 4,
}

// topFolder returns the first element of a package's directory, or "" for the root.
func topFolder(name string) string {
	folder, _, _ := strings.Cut(strings.TrimPrefix(name[1:], "/"), "/")
	return folder
}

// imports maps each of our packages to those of ours that it or its tests import.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	output := goList(t, "-f",
		`{{.ImportPath}} {{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}}`)
	graph := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(output, module, ".")) {
		names := strings.Fields(line)
		graph[names[0]] = slices.DeleteFunc(names[1:], func(name string) bool { return name[0] != '.' })
	}
	return graph
}

func TestNoImportRunsBackUp(t *testing.T) {
	for name, imported := range imports(t) {
		from := topFolder(name)
		if _, known := layers[from]; !known {
			t.Errorf("%s is in a folder that has no layer", name)
		}
		for _, other := range imported {
			if to := topFolder(other); to != from && layers[to] <= layers[from] {
				t.Errorf("%s must not import %s", name, other)
			}
		}
	}
}

func TestTopInternalHoldsOnlyWhatIsShared(t *testing.T) {
	graph := imports(t)
	users := map[string]map[string]bool{}
	for name, imported := range graph {
		for _, other := range imported {
			if users[other] == nil {
				users[other] = map[string]bool{}
			}
			if other != name {
				users[other][topFolder(name)] = true
			}
		}
	}
	for name := range graph {
		shared := len(users[name]) > 1 || users[name]["internal"]
		if within(name, "./internal") && name != "./internal/archtest" && !shared {
			t.Errorf("only one tree uses %s: move it into that tree's internal folder", name)
		}
	}
}
