package mcpserver

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/internal/helper"
	"github.com/awf/awf/envs"
)

func TestMain(m *testing.M) {
	if code, handled := helper.Main(os.Args[1:]); handled {
		os.Exit(code)
	}
	m.Run()
}

func openLocal(t *testing.T) envs.ExecutionEnv {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWF_STATE_DIR", t.TempDir())
	env, err := awf.Open(t.Context(), "local", awf.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { env.Close() })
	return env
}

func TestSlowCommandGoesOnAsATask(t *testing.T) {
	env := openLocal(t)
	overdue := context.WithValue(t.Context(), dueKey{}, time.Now())
	content, err := new(server).bash(overdue, env, bashInput{script: script{Command: "sleep 100"}})
	if err != nil {
		t.Fatal(err)
	}
	said := content.(*mcp.TextContent).Text
	task, err := env.StopTask(t.Context(), regexp.MustCompile(`b_\w+`).FindString(said))
	if err != nil || task.Outcome != envs.TaskStopped || !strings.Contains(said, "call task_output") {
		t.Errorf("after %q, the task is %q: %v", said, task.Outcome, err)
	}
}

// contested is a machine on which another writer gets in between a read and a write.
type contested struct{ envs.ExecutionEnv }

func (c contested) Hash(ctx context.Context, path string, opts envs.HashOptions) ([]envs.Digest, error) {
	if err := envs.AppendFile(ctx, c, path, []byte(" theirs")); err != nil {
		return nil, err
	}
	return c.ExecutionEnv.Hash(ctx, path, opts)
}

func TestEditYieldsToAnotherWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := new(server).edit(t.Context(), contested{openLocal(t)}, editInput{Path: path, Old: "old", New: "new"})
	if content, _ := os.ReadFile(path); err == nil || string(content) != "old theirs" {
		t.Errorf("the file holds %q, and the error is %v", content, err)
	}
}

func TestReplace(t *testing.T) {
	for _, c := range []struct {
		content, old, replacement string
		all                       bool
		want                      string // "" for a refusal
	}{
		{"a\r\nb\nc\r\n", "b", "1\n2", false, "a\r\n1\n2\nc\r\n"},
		{"a\r\nb", "b", "1\n2", false, "a\r\n1\r\n2"},
		{"a\r\nb\r\n", "\nb", "\nc", false, "a\r\nc\r\n"},
		{"a\nb\n", "a\r\nb", "c\r\nd", false, "c\nd\n"},
		{"x\r\n\xffx\n", "x", "y\n", true, "y\r\n\r\n\xffy\n\n"},
		{"aaa", "aa", "b", false, ""},
		{"a", "b", "c", true, ""},
		{"a", "", "c", true, ""},
	} {
		got, _, err := replace(c.content, c.old, c.replacement, c.all)
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%q with %q for %q is %q, %v; want %q", c.content, c.replacement, c.old, got, err, c.want)
		}
	}
}
