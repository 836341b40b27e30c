package remote_test

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

// scriptedTrees answers every search with these paths, whatever its options.
type scriptedTrees struct {
	envs.ExecutionEnv
	paths   []string
	summary envs.Summary
	// stall makes a search last until it is cancelled.
	stall bool
}

func (s scriptedTrees) Scope(dir string) envs.ExecutionEnv {
	s.ExecutionEnv = s.ExecutionEnv.Scope(dir)
	return s
}

func (s scriptedTrees) Walk(
	ctx context.Context, _ string, _ envs.WalkOptions, visit func(envs.Entry) error,
) (envs.Summary, error) {
	for _, p := range s.paths {
		if err := visit(envs.Entry{Path: p, FileInfo: envs.FileInfo{Name: path.Base(p)}}); err != nil {
			return envs.Summary{}, err
		}
	}
	if s.stall {
		<-ctx.Done()
	}
	return s.summary, ctx.Err()
}

func (s scriptedTrees) Grep(
	ctx context.Context, root string, _ envs.GrepOptions, visit func(envs.Match) error,
) (envs.Summary, error) {
	return s.Walk(ctx, root, envs.WalkOptions{}, func(e envs.Entry) error {
		return visit(envs.Match{Path: e.Path, Line: 1})
	})
}

func TestSearchesDistrustTheWorker(t *testing.T) {
	scripts := []scriptedTrees{
		{paths: []string{"ok", "ok", "ok"}},
		{paths: []string{"ok"}, summary: envs.Summary{Unreadable: []envs.Unreadable{{Path: "../a"}}}},
	}
	for _, bad := range []string{
		"", "/a", "..", "a/../../b", "a//b", "./a", "a/", "a\x00", strings.Repeat("a/", 5000) + "a",
	} {
		scripts = append(scripts, scriptedTrees{paths: []string{"ok", bad}})
	}
	for _, script := range scripts {
		script.ExecutionEnv = testenv.Local(t)
		env := testenv.Connect(t, testenv.Serve(t, script))
		var seen []string
		note := func(p string) error {
			seen = append(seen, p)
			return nil
		}
		_, walkErr := env.Walk(t.Context(), ".", envs.WalkOptions{Limit: 2},
			func(e envs.Entry) error { return note(e.Path) })
		_, grepErr := env.Grep(t.Context(), ".", envs.GrepOptions{Limit: 2},
			func(m envs.Match) error { return note(m.Path) })
		for _, err := range []error{walkErr, grepErr} {
			if err == nil || !strings.Contains(err.Error(), "makes no sense") {
				t.Errorf("%q: got %v", script.paths, err)
			}
		}
		if len(seen) > 4 || strings.Join(seen, "") != strings.Repeat("ok", len(seen)) {
			t.Errorf("%q: the caller saw %q", script.paths, seen)
		}
	}
}

func TestResultsArriveWhileASearchGoesOn(t *testing.T) {
	env := testenv.Connect(t,
		testenv.Serve(t, scriptedTrees{ExecutionEnv: testenv.Local(t), paths: []string{"a", "b"}, stall: true}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := env.Grep(ctx, ".", envs.GrepOptions{}, func(m envs.Match) error {
		if m.Path == "b" {
			cancel()
		}
		return nil
	})
	if envs.KindOf(err) != envs.ErrAborted {
		t.Errorf("got %v", err)
	}
}

func BenchmarkWalk(b *testing.B) {
	root := b.TempDir()
	for i := range 11_000 {
		dir := fmt.Sprintf("%s/%d/%d", root, i/1000, i/20)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			b.Fatal(err)
		} else if err := os.WriteFile(fmt.Sprintf("%s/%d.go", dir, i), nil, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	for name, env := range map[string]envs.ExecutionEnv{"local": testenv.Local(b), "remote": testenv.Remote(b)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				opts := envs.WalkOptions{Filter: envs.Filter{Gitignore: true}}
				if _, err := env.Walk(b.Context(), root, opts, func(envs.Entry) error { return nil }); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
