//go:build unix

package local_test

import (
	"os/signal"
	"syscall"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
)

func TestCommandsDoNotInheritNohup(t *testing.T) {
	signal.Ignore(syscall.SIGHUP)
	env, err := local.New(local.Options{})
	must(t, err)
	defer env.Close()
	result, err := env.Exec(t.Context(), envs.Command{Script: "kill -HUP $$"}, envs.ExecOptions{})
	must(t, err)
	if result.Signal != envs.SignalHUP {
		t.Errorf("the command outlived a HUP: %+v", result.Exit)
	}
}
