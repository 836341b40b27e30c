package mcpserver

import (
	"context"
	"os"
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
	s := &server{hosts: []*host{newHost("far", Options{})}}
	content, err := s.bash(overdue, env, bashInput{script: script{Command: "sleep 100"}})
	if err != nil {
		t.Fatal(err)
	}
	said := content.(*mcp.TextContent).Text
	task, err := env.StopTask(t.Context(), regexp.MustCompile(`b_\w+`).FindString(said))
	if err != nil || task.Outcome != envs.TaskStopped || !strings.Contains(said, "call task_output") {
		t.Errorf("after %q, the task is %q: %v", said, task.Outcome, err)
	}
}
