package remote_test

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

// randomStep draws an operation, which returns its result in comparable form.
func randomStep(ctx context.Context, r *rand.Rand) (name string, step func(envs.ExecutionEnv) (string, error)) {
	draw := func() string {
		parts := make([]string, 1+r.IntN(3)/2+r.IntN(4)/3)
		for i := range parts {
			parts[i] = []string{"a", "b", "c", "\xff d"}[r.IntN(4)]
		}
		return strings.Join(parts, "/") + []string{"/", "/.", "", "", "", "", "", "", "", ""}[r.IntN(10)]
	}
	p, q, n, flag := draw(), draw(), r.Int64N(12)-1, r.IntN(2) == 0
	how := []envs.WriteMode{envs.WriteReplace, envs.WriteAppend, envs.WriteInPlace, envs.WriteNew}[r.IntN(4)]
	show := func(value any, err error) (string, error) { return fmt.Sprintf("%#v", value), err }
	brief := func(i envs.FileInfo) string {
		return fmt.Sprint(i.Name, i.Mode, i.Target, i.Kind() == envs.KindFile && i.Size > 5)
	}
	type env = envs.ExecutionEnv
	steps := []func(env) (string, error){
		func(e env) (string, error) {
			return "", e.Write(ctx, p, strings.NewReader(q+"\n"), envs.WriteOptions{How: how})
		},
		func(e env) (string, error) { return "", e.Mkdir(ctx, p, envs.MkdirOptions{Recursive: flag}) },
		func(e env) (string, error) {
			return "", e.Remove(ctx, p, envs.RemoveOptions{Recursive: flag, MissingOK: n > 5})
		},
		func(e env) (string, error) { return "", e.Rename(ctx, p, q) },
		func(e env) (string, error) { return "", e.Symlink(ctx, q, p) },
		func(e env) (string, error) { return "", e.Truncate(ctx, p, n) },
		func(e env) (string, error) { return "", e.Chmod(ctx, p, 0o700|fs.FileMode(n+1)) },
		func(e env) (string, error) { return show(envs.ReadText(ctx, e, p)) },
		func(e env) (string, error) { return show(envs.ReadLines(ctx, e, p, int(n))) },
		func(e env) (string, error) { return show(e.ScanLines(ctx, p, n%2, n)) },
		func(e env) (string, error) { return show(e.Hash(ctx, p, envs.HashOptions{BlockSize: n})) },
		func(e env) (string, error) { return e.Canonical(ctx, p) },
		func(e env) (string, error) {
			info, err := e.Stat(ctx, p, envs.StatOptions{Follow: flag})
			return brief(info), err
		},
		func(e env) (seen string, err error) {
			_, err = e.Walk(ctx, p, envs.WalkOptions{}, func(entry envs.Entry) error {
				seen += entry.Path + brief(entry.FileInfo)
				return nil
			})
			return seen, err
		},
		func(e env) (string, error) {
			report, err := envs.Copy(ctx, envs.Location{Env: e, Path: p},
				envs.Location{Env: e, Path: q}, envs.CopyOptions{Delete: flag})
			return show(report, err)
		},
		func(e env) (string, error) {
			return show(e.Exec(ctx, envs.Command{Argv: []string{"ls", "-A"}, Dir: p}, envs.ExecOptions{}))
		},
	}
	i := r.IntN(len(steps))
	return fmt.Sprintf("step %d on %q, %q, %d, %v", i, p, q, n, flag), steps[i]
}

func TestRandomOperationsAgreeWithLocal(t *testing.T) {
	seeds := uint64(25)
	if testing.Short() {
		seeds = 5
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			pair := [2]envs.ExecutionEnv{testenv.Local(t), testenv.Remote(t)}
			for range 80 {
				name, step := randomStep(t.Context(), r)
				var outcomes [2]string
				for i, env := range pair {
					result, err := step(env)
					outcome := fmt.Sprint(result, " ", string(envs.KindOf(err)))
					outcomes[i] = withoutDir(t, outcome, env.Info().Dir)
				}
				if outcomes[0] != outcomes[1] {
					t.Fatalf("%s:\nlocal  %s\nremote %s", name, outcomes[0], outcomes[1])
				}
			}
		})
	}
}

// withoutDir removes dir from text, both as it is written and with its links resolved.
func withoutDir(t *testing.T, text, dir string) string {
	resolved, err := filepath.EvalSymlinks(dir)
	must(t, err)
	return strings.NewReplacer(resolved, "", dir, "").Replace(text)
}
