package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
)

// attemptHere makes one attempt at a workflow in the current directory, and returns what it printed.
func attemptHere(t *testing.T, source string, opts engine.Options) (string, engine.Result) {
	t.Helper()
	if err := os.WriteFile("main.star", []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	workflow, err := Load("main.star")
	if err != nil {
		t.Fatal(err)
	}
	var printed []string
	opts.OnEvent = func(e engine.Event) {
		if e.Type == engine.EventLog {
			printed = append(printed, e.Text)
		}
	}
	result := engine.Execute(t.Context(), workflow, opts)
	return strings.Join(printed, " "), result
}

// rollout returns a workflow whose item n takes n seconds, and then prints itself and runs the statement.
func rollout(options, statement string) string {
	return fmt.Sprintf(`
def main(wf):
    def work(n):
        wf.sleep("%%ds" %% n)
        print(n)
        %s
        return n
    return wf.each("go", [10, 1, 2, 4, 3], work, %s)`, statement, options)
}

func TestTolerateAndWave(t *testing.T) {
	const twoFail = "if n in (1, 4): fail('bad')"
	for _, c := range []struct{ options, statement, order, err, again string }{
		{"wave=None, tolerate=None", "pass", "1 2 3 4 10", "", ""},
		{"wave=2", "pass", "1 10 2 4 3", "", ""},
		{"wave=3, limit=1", "pass", "10 1 2 4 3", "", ""},
		{"wave=2", twoFail, "1 10", "main.star:6:29: fail: bad", "1 2 3 4"},
		{"wave=2, tolerate=0", twoFail, "1 10", "main.star:6:29: fail: bad", "1 2 3 4"},
		{"wave=2, tolerate=1", twoFail, "1 10 2 4", `2 of 5 items of "go" failed: 1, 4; 1 did not start`, "1 4 3"},
		{"limit=1, tolerate=2", twoFail, "10 1 2 4 3", `2 of 5 items of "go" failed: 1, 4`, "1 4"},
		{"limit=1, tolerate=9", "if n == 2: wf.stop('enough')", "10 1 2", "enough", "2 4 3"},
		{"tolerate=-1", "pass", "", "want a number of items, 0 or more", ""},
		{"wave=0", "pass", "", "want a number above 0", ""},
	} {
		t.Chdir(t.TempDir())
		synctest.Test(t, func(t *testing.T) {
			order, result := attemptHere(t, rollout(c.options, c.statement), engine.Options{})
			if order != c.order || (result.Err == nil) != (c.err == "") ||
				!strings.HasSuffix(fmt.Sprint(result.Err), c.err) {
				t.Errorf("%s: got %q and %v", c.options, order, result.Err)
			}
			if c.again == "" {
				return
			}
			order, result = attemptHere(t, rollout(c.options, "pass"), engine.Options{Continue: true})
			if order != c.again || string(result.Value) != "[10,1,2,4,3]" {
				t.Errorf("%s, continued: got %q, %s and %v", c.options, order, result.Value, result.Err)
			}
		})
	}
}

func TestToleratedFailuresAreAllExplained(t *testing.T) {
	got := execute(t, "def main(wf): wf.each('go', ['a', 'b'], lambda x: fail(x + '!'), tolerate=2)")
	failed, ok := errors.AsType[*engine.ItemsError](got.Err)
	if !ok || !strings.Contains(failed.Detail(), "a: ./main.star:1:55: fail: a!\n") ||
		!strings.Contains(failed.Detail(), "b: ./main.star:1:55: fail: b!\n") {
		t.Errorf("got %+v", got)
	}
}

func TestWriteChmodAndSymlink(t *testing.T) {
	open := func(context.Context, engine.Destination) (envs.ExecutionEnv, error) {
		return local.New(local.Options{})
	}
	for _, c := range []struct{ expression, want string }{
		{`e.write("f", "ab"), e.write("f", "ab"), e.write("f", "a"), e.write("f", "ab")`, "[true,false,true,true]"},
		{`e.write("f", ""), e.write("f", "", mode=0o400), e.stat("f").mode == 0o400`, "[true,false,true]"},
		{`e.write("f", ""), e.chmod("f", 0o751), e.stat("f").mode == 0o751`, "[true,null,true]"},
		{`wf.catch(lambda: e.chmod("f", 0o751)).error.kind`, `"not_found"`},
		{`e.symlink("x", "a/b/l"), e.symlink("x", "a/b/l"), e.symlink("y", "a/b/l"), e.stat("a/b/l").target`,
			`[true,false,true,"y"]`},
		{`e.mkdir("d"), e.symlink("d", "l"), e.symlink("y", "l/"), e.stat("l").target, e.glob("**/.awf-link*").paths`,
			`[null,true,true,"y",[]]`},
		{
			`e.write("f", "kept"), wf.catch(lambda: e.symlink("x", "f")).error.kind, e.read("f")`,
			`[true,"exists","kept"]`,
		},
		{`e.symlink("~/x", "l"), e.stat("l").target == e.home + "/x"`, "[true,true]"},
		{`wf.catch(lambda: e.symlink("", "l")).error.kind`, `"invalid"`},
		{`e.write("f", "a"), e.close(), e.close(), e.read("f")`, `[true,null,null,"a"]`},
	} {
		t.Chdir(t.TempDir())
		_, got := attemptHere(t, "def main(wf):\n e = wf.env\n return "+c.expression, engine.Options{Open: open})
		if string(got.Value) != c.want {
			t.Errorf("%s gave %s, %v; want %s", c.expression, got.Value, got.Err, c.want)
		}
	}
}
