package mcpserver

import (
	"context"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
)

// failingMachine is a machine on which every command fails.
type failingMachine struct {
	envs.ExecutionEnv
	info envs.Info
}

func (m failingMachine) Info() envs.Info { return m.info }

func (failingMachine) StartTask(context.Context, envs.TaskSpec) (envs.Task, error) {
	return envs.Task{State: envs.TaskDone, Outcome: envs.TaskFailed, Exit: envs.Exit{Code: 1}}, nil
}

func TestFailedCommandNamesAShellThatIsNotBash(t *testing.T) {
	for _, c := range []struct{ os, shell, wantEnd string }{
		{"linux", "/bin/zsh", "[exit code 1]"},
		{"windows", "C:/Program Files/Git/bin/bash.exe", "[exit code 1]"},
		{"windows", "C:/Windows/System32/cmd.exe", "so the command ran in cmd.exe]"},
	} {
		s := &server{hosts: []*host{newHost("far", Options{})}}
		t.Cleanup(s.disconnect)
		ctx, end := beginCall(t.Context())
		machine := failingMachine{info: envs.Info{OS: c.os, Shell: c.shell}}
		result, err := s.bash(ctx, machine, bashInput{script: script{Command: "ls"}})
		end(nil)
		if err != nil || !strings.HasSuffix(result.(*mcp.TextContent).Text, c.wantEnd) {
			t.Errorf("with %s the result is %v, %v", c.shell, result, err)
		}
	}
}
