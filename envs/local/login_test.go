//go:build unix

package local_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/internal/testkit/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var must = expect.NoError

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

// bashHome returns an environment whose login shell is bash, with a .bashrc that goes
// on to interactive only in an interactive shell.
func bashHome(t *testing.T, profile, interactive string) envs.ExecutionEnv {
	t.Helper()
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("bash is not installed")
	}
	env := testenv.Local(t, "SHELL="+bash, "FROM=worker")
	must(t, envs.WriteFile(t.Context(), env, ".bash_profile", []byte(profile+"\n. ~/.bashrc\n")))
	bashrc := "case $- in *i*) ;; *) return; esac\n" + interactive + "\n"
	must(t, envs.WriteFile(t.Context(), env, ".bashrc", []byte(bashrc)))
	return env
}

func TestBrokenLoginFallsBackAndWarnsOnce(t *testing.T) {
	script := envs.Command{Script: "echo $FROM$TMUX_TMPDIR", Login: true}
	argv := envs.Command{Argv: []string{"printenv", "FROM"}, Login: true}
	for name, c := range map[string]struct {
		profile, interactive string
		cmd                  envs.Command
		want, warning        string
	}{
		"another shell": {"FROM=plain", "exec sh", script, "plain\n", "non-interactive login"},
		"tmux":          {"FROM=plain", "exec tmux", argv, "plain\n", "non-interactive login"},
		"every login":   {"FROM=plain; exit 9", "", script, "worker\n", "code 9), so commands get those that awf"},
	} {
		t.Run(name, func(t *testing.T) {
			env := bashHome(t, c.profile, c.interactive)
			first, err := env.Exec(t.Context(), c.cmd, envs.ExecOptions{})
			if string(first.Stdout) != c.want || !strings.Contains(string(first.Stderr), c.warning) || err != nil {
				t.Errorf("first: got %q, %q, %v", first.Stdout, first.Stderr, err)
			}
			second, err := env.Exec(t.Context(), c.cmd, envs.ExecOptions{})
			if string(second.Stdout) != c.want || len(second.Stderr) > 0 || err != nil {
				t.Errorf("second: got %q, %q, %v", second.Stdout, second.Stderr, err)
			}
		})
	}
}

func TestBrokenLoginLeavesNothingRunning(t *testing.T) {
	env := bashHome(t, "", `sleep 600 & echo $! >pid
tmux -L "awf-test-$$" new -d 'sleep 5' && echo server >left
exec sh`)
	cmd := envs.Command{Script: `cat left; ps -o stat= -p "$(cat pid)" | grep -v Z`, Login: true}
	result, err := env.Exec(t.Context(), cmd, envs.ExecOptions{})
	if len(result.Stdout) > 0 || err != nil {
		t.Errorf("got %q, %v", result.Stdout, err)
	}
}

func TestScriptsGetTheLoginFunctionsThatTheyName(t *testing.T) {
	env := bashHome(t, "", `shopt -s extglob
nvm() { nvm_use "$2"; }
nvm_use() { export NODE=$1; }
trim() { case $1 in +(0)*) echo "${1##+(0)}"; esac; }
mkdir -p bin; echo 'echo program' >bin/conda; chmod +x bin/conda; PATH=~/bin:$PATH
conda() { echo function; }
large() { : `+strings.Repeat("x", 200<<10)+`; env | grep -c AWF_FUNC; }
huge() { : `+strings.Repeat("x", 600<<10)+`; }
cat() { echo hidden; }
mkdir -p venv; echo 'echo program "$@"; exit 3' >venv/serve; chmod +x venv/serve
serve() ( echo function )
cd() { echo hidden; }
alias read=false declare=false`)
	for script, want := range map[string]string{
		"nvm use 22 && printenv NODE":          "22\n",
		"# comment\nnvm use 1; echo $LINENO":   "2\n",
		"nvm use 1; shopt -q extglob; echo $?": "1\n",
		`echo "$(trim 007)"`:                   "7\n",
		"serve; PATH=~/venv; serve a; echo $?": "function\nprogram a\n3\n",
		`sh "$(command -v conda)"`:             "program\n",
		"conda activate":                       "function\n",
		"large":                                "0\n",
		"cd /; echo $PWD | cat":                "/\n",
		"declare -F | grep -c 'n[v]m'":         "0\n",
		"echo huge": "awf: warning: the login shell's functions are left out, " +
			"because those that this script names take over 512 KiB\nhuge\n",
	} {
		cmd := envs.Command{Script: script, Login: true}
		result, err := env.Exec(t.Context(), cmd, envs.ExecOptions{MergeStderr: true})
		if string(result.Stdout) != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", script, result.Stdout, err, want)
		}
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
