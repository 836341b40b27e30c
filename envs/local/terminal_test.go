//go:build unix

package local_test

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/internal/tty"
)

func runOnTerminal(t *testing.T, cmd envs.Command, settings string) (string, error) {
	t.Helper()
	env, err := local.New(local.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer env.Close()
	p, err := env.Start(t.Context(), cmd, envs.StartOptions{Terminal: &envs.TerminalSize{}, TerminalSettings: settings})
	if err != nil {
		return "", err
	}
	output, err := io.ReadAll(p.Stdout())
	return strings.TrimSpace(string(output)), err
}

func TestTerminalTakesTheSettingsOfAnother(t *testing.T) {
	master, user, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	defer user.Close()
	stty := exec.Command("sh", "-c", "stty erase ^H intr ^G susp undef -ixon -echoctl tostop 19200 && stty -g")
	stty.Stdin = user
	want, err := stty.Output()
	if err != nil {
		t.Fatal(err)
	}

	got, err := runOnTerminal(t, envs.Command{Script: "stty -g"}, tty.Settings(user)+" unknown=1")
	if err != nil || got != strings.TrimSpace(string(want)) {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	_, err = runOnTerminal(t, envs.Command{Script: "true"}, "erase=^H")
	if envs.KindOf(err) != envs.ErrInvalid {
		t.Errorf("bad settings gave %v", err)
	}
}

func TestTerminalIsNamedUnderSSH(t *testing.T) {
	for connection, want := range map[string]string{"::1 1 ::1 22": "same", "": "unset"} {
		got, err := runOnTerminal(t, envs.Command{
			Script:   `case ${SSH_TTY-} in "$(tty)") echo same;; "") echo unset;; esac`,
			CleanEnv: true,
			Env:      map[string]string{"SSH_CONNECTION": connection, "PATH": "/usr/bin:/bin"},
		}, "")
		if err != nil || got != want {
			t.Errorf("with SSH_CONNECTION=%s: got %q, %v", connection, got, err)
		}
	}
}
