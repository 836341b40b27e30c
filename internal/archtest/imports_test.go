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
		{"./internal", "", []string{"."}},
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
