package local_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLoginVariablesAreCapturedOnce(t *testing.T) {
	for shell, startup := range map[string][2]string{
		"sh": {".profile", "echo noise; echo x >>runs; export FROM_LOGIN='a\nb'"},
		"bash": {".bash_profile",
			"case $- in *i*) ;; *) return; esac; printf noise; echo x >>runs; export FROM_LOGIN='a\nb'"},
		"zsh": {".zshrc", "echo noise; echo x >>runs; export FROM_LOGIN='a\nb'"},
		"fish": {".config/fish/config.fish",
			"status is-interactive; and status is-login; and echo x >>runs; set -gx FROM_LOGIN 'a\nb'"},
		"tcsh": {".tcshrc", "echo noise\necho x >>runs\nsetenv FROM_LOGIN 'a\\\nb'\n"},
	} {
		t.Run(shell, func(t *testing.T) {
			path, err := exec.LookPath(shell)
			if err != nil {
				t.Skipf("%s is not installed", shell)
			}
			env := testenv.Local(t, "SHELL="+path)
			must(t, envs.WriteFile(t.Context(), env, startup[0], []byte(startup[1])))
			// Without this, fish generates completions in the background.
			const completions = ".local/share/fish/generated_completions"
			must(t, env.Mkdir(t.Context(), completions, envs.MkdirOptions{Recursive: true}))
			for _, c := range []struct {
				login bool
				want  string
			}{{true, "a\nb x"}, {false, " x"}, {true, "a\nb x"}} {
				cmd := envs.Command{Script: `printf %s "$FROM_LOGIN $(cat runs)"`, Login: c.login}
				result, err := env.Exec(t.Context(), cmd, envs.ExecOptions{})
				if string(result.Stdout) != c.want || err != nil {
					t.Errorf("login=%v: got %q, %v; want %q", c.login, result.Stdout, err, c.want)
				}
			}
		})
	}
}

func TestBrokenLoginShellIsNamed(t *testing.T) {
	env := testenv.Local(t)
	must(t, envs.WriteFile(t.Context(), env, ".profile", []byte("exit 9")))
	_, err := env.Exec(t.Context(), envs.Command{Script: "true", Login: true}, envs.ExecOptions{})
	if envs.KindOf(err) != envs.ErrShellUnavailable ||
		!strings.Contains(err.Error(), "/bin/sh: it exited with code 9") {
		t.Errorf("got %v", err)
	}
}

func TestTimeoutCoversTheLoginShell(t *testing.T) {
	env := testenv.Local(t)
	must(t, envs.WriteFile(t.Context(), env, ".profile", []byte("exec sleep 600")))
	cmd := envs.Command{Script: "true", Login: true, Timeout: time.Millisecond}
	_, err := env.Exec(t.Context(), cmd, envs.ExecOptions{})
	if envs.KindOf(err) != envs.ErrTimeout {
		t.Errorf("got %v", err)
	}
}
