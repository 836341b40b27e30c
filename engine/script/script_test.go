package script

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.starlark.net/starlark"
	"go.uber.org/goleak"

	"github.com/awf/awf/engine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var library = map[string]string{
	"lib/a.star":      "load('b.star', 'seen')\nseen.append('a')\nshared = seen",
	"lib/b.star":      "\ufeffseen = []",
	"lib/cycle.star":  "load('../main.star', 'main')\nx = 1",
	"lib/nul.star":    "x = 1\n# é\x00\nx = 2",
	"lib/broken.star": "x = 1\ny = x // 0",
}

func execute(t *testing.T, source string) engine.Result {
	t.Helper()
	t.Chdir(t.TempDir())
	err := errors.Join(os.Mkdir("lib", 0o700), os.WriteFile("main.star", []byte(source), 0o600))
	for name, content := range library {
		err = errors.Join(err, os.WriteFile(filepath.FromSlash(name), []byte(content), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	workflow, err := Load("./main.star")
	if err != nil {
		return engine.Result{Err: err}
	}
	return engine.Execute(t.Context(), workflow, engine.Options{})
}

func TestLanguage(t *testing.T) {
	for _, c := range []struct{ source, want string }{
		{"def main(wf): pass", "null"},
		{"\ufeffdef main(wf):\r\n\tif True:\r\n\t\treturn '''a\r\nb'''\r\n", `"a\nb"`},
		{"def f(n): return n and n + f(n - 1)\ndef main(wf): return f(4)", "10"},
		{"def main(wf):\n s = set()\n while len(s) < 2: s.add(len(s))\n return s", "[0,1]"},
		{`def main(wf): return json.decode('{"a": [1.5]}')`, `{"a":[1.5]}`},
		{"load('lib/a.star', 'shared')\nload('lib/b.star', 'seen')\ndef main(wf):\n shared.append('m')\n return seen",
			`["a","m"]`},
		{"def main(wf): return wf.catch(lambda: 1)", `{"error":null,"ok":true,"value":1}`},
		{"def main(wf): return wf.catch(lambda: fail('x')).error", `{"kind":"script_error","message":"fail: x"}`},
		{"def main(wf): return wf.catch(lambda: wf.env.os).error.kind", `"unsupported"`},
		{"def main(wf): return wf.open('never-used').target", `"never-used"`},
		{"def main(wf): return [wf.env == wf.local, wf.local != wf.open('other')]", "[true,true]"},
	} {
		if got := execute(t, c.source); string(got.Value) != c.want {
			t.Errorf("%q gave %s, %v; want %s", c.source, got.Value, got.Err, c.want)
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct{ source, want string }{
		{"\xff\xfed\x00", "UTF-16"},
		{"def main(wf):\n # \x00\n fail()", "main.star:2:4: unexpected NUL byte"},
		{"load('lib/nul.star', 'x')\ndef main(wf): pass", "lib/nul.star:2:4: unexpected NUL byte"},
		{"main = 1", "main is not a function"},
		{"def main(): pass", "accepts no arguments"},
		{
			"load('lib/cycle.star', 'x')\ndef main(wf): pass",
			"lib/cycle.star:1:1: cannot load ../main.star: the files load each other",
		},
		{"load('lib/broken.star', 'x')\ndef main(wf): pass", "lib/broken.star:2:7: floored division by zero"},
		{"load('absent.star', 'x')\ndef main(wf): pass", "main.star:1:1: cannot load absent.star"},
		{"def main(wf): wf.sleep(5)", `want a duration such as "90s"`},
		{"def main(wf): wf.env.exec(['a', 1])", "word 1: got int"},
		{"def main(wf): wf.env.exec('a', env={'A': 1})", `got "A": int, want two strings`},
		{"def main(wf): wf.env.write('a', '', mode=755)", "want permissions"},
		{"def main(wf): wf.env.hostnam", "did you mean .hostname"},
	} {
		if got := execute(t, c.source); got.Err == nil || !strings.Contains(got.Err.Error(), c.want) {
			t.Errorf("%q gave %v; want %q", c.source, got.Err, c.want)
		}
	}
}

func TestDeepStackIsAbridged(t *testing.T) {
	got := execute(t, "def f(n): return f(n - 1) if n else fail()\ndef main(wf): f(500)")
	located, ok := errors.AsType[*locatedError](got.Err)
	if !ok || strings.Count(located.Detail(), "\n") != 2*stackEnds+1 ||
		!strings.HasSuffix(located.Detail(), "in main\n") {
		t.Errorf("got %+v", got)
	}
}

func TestThreadsTakeTurnsAtBlockingCalls(t *testing.T) {
	const source = `
for _ in range(100): shared.append(name)
wf.sleep("1d")
shared.append(name)`
	synctest.Test(t, func(t *testing.T) {
		start, shared := time.Now(), starlark.NewList(nil)
		engine.Execute(t.Context(), func(ctx context.Context, run *engine.Run) (json.RawMessage, error) {
			in := newInterpreter(run)
			var threads sync.WaitGroup
			for name := range 4 {
				threads.Go(func() {
					err := in.thread(ctx, func(thread *starlark.Thread) error {
						names := starlark.StringDict{
							"wf": in.workflow(), "shared": shared, "name": starlark.MakeInt(name),
						}
						_, err := starlark.ExecFileOptions(dialect, thread, "turns.star", source, names)
						return err
					})
					if err != nil {
						t.Error(err)
					}
				})
			}
			threads.Wait()
			return nil, nil
		}, engine.Options{Root: t.TempDir()})
		if slept := time.Since(start); shared.Len() != 4*101 || slept != 24*time.Hour {
			t.Errorf("%d items after %v; want 404 after one day", shared.Len(), slept)
		}
	})
}
