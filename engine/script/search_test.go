package script

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"go.starlark.net/starlark"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
)

// evalSearch prints the value of an expression that may call glob and grep, or
// its error.
func evalSearch(t *testing.T, expression string) (printed string) {
	open := func(context.Context, engine.Destination) (envs.ExecutionEnv, error) {
		return local.New(local.Options{Env: []string{"HOME=" + t.TempDir()}})
	}
	result := engine.Execute(t.Context(), func(ctx context.Context, run *engine.Run) (json.RawMessage, error) {
		env := &envValue{in: newInterpreter(run), env: run.Env()}
		names := starlark.StringDict{"glob": builtin("glob", env.glob), "grep": builtin("grep", env.grep)}
		return nil, env.in.thread(ctx, func(thread *starlark.Thread) error {
			value, err := starlark.EvalOptions(dialect, thread, "search.star", expression, names)
			if err == nil {
				printed = value.String()
			}
			return err
		})
	}, engine.Options{Root: t.TempDir(), Open: open})
	if result.Err != nil {
		return result.Err.Error()
	}
	return printed
}

func TestGlobAndGrep(t *testing.T) {
	t.Chdir(t.TempDir())
	err := os.CopyFS(".", fstest.MapFS{
		".gitignore": {Data: []byte("*.log\n")},
		"a.log":      {Data: []byte("hit\n")},
		"src/b.go":   {Data: []byte("one\nf(HIT)\nthree\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
	for expression, want := range map[string]string{
		`glob("**/*.go")`:    `search(paths = ["src/b.go"], truncated = False, unreadable = [])`,
		`glob("*", limit=1)`: `paths = [".gitignore"], truncated = True`,
		`glob("*", hidden=False, gitignore=True).paths`: `["src"]`,
		`glob("*", exclude=["src", ".*"]).paths`:        `["a.log"]`,
		`glob("*", exclude="*g*").paths`:                `["src"]`,
		`glob("*", exclude=[1])`:                        "want a string or a list of strings",
		`grep("(H", "src/", literal=True, context=1)`: `[match(after = ["three"], before = ["one"], ` +
			`clipped = False, column = 2, line = 2, path = "src/b.go", text = "f(HIT)")]`,
		`grep("hit", "a.log").matches[0].path`:             `"a.log"`,
		`grep("hit", ignore_case=True, limit=1)`:           "truncated = True",
		`[m.path for m in grep("", glob="*.log").matches]`: `["a.log"]`,
		`grep("(")`: "missing closing )",
	} {
		if got := evalSearch(t, expression); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", expression, got, want)
		}
	}
}
