package testhost_test

import (
	"bufio"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/awf/awf/internal/testkit/testhost"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestCommandsRunInTheScratchHome(t *testing.T) {
	ssh := testhost.Need(t, "ssh")
	testhost.Each(t, testhost.Options{Env: []string{"GREETING=it's me"}}, func(t *testing.T, h *testhost.Host) {
		for i, args := range [][]string{
			{"-F", h.ConfigFile, h.Alias},
			{"-F", h.ConfigFile, h.User + "@127.0.0.1"},
			append(h.Flags(), h.Target()),
		} {
			cmd := exec.CommandContext(t.Context(), ssh,
				append(args, `echo "$HOME $(pwd) $GREETING $(cat)"; ls -A; exit 3`)...)
			cmd.Stdin = strings.NewReader("input")
			out, _ := cmd.CombinedOutput()
			if want := h.Home + " " + h.Home + " it's me input\n"; string(out) != want ||
				cmd.ProcessState.ExitCode() != 3 {
				t.Errorf("ssh %q printed %q with %v, want %q with status 3", args, out, cmd.ProcessState, want)
			}
			if h.Logins() != i+1 || h.BytesIn() == 0 || h.BytesOut() == 0 {
				t.Errorf("after %d logins: counted %d, %d bytes in, %d out", i+1, h.Logins(), h.BytesIn(), h.BytesOut())
			}
		}
	})
}

func TestShellOption(t *testing.T) {
	ssh, bash := testhost.Need(t, "ssh"), testhost.Need(t, "bash")
	testhost.Each(t, testhost.Options{Shell: bash}, func(t *testing.T, h *testhost.Host) {
		out, err := exec.CommandContext(t.Context(), ssh, "-F", h.ConfigFile, h.Alias, "echo $0").Output()
		if err != nil || filepath.Base(string(out)) != "bash\n" {
			t.Errorf("$0 = %q, %v", out, err)
		}
	})
}

func TestCutDropsTheConnection(t *testing.T) {
	ssh := testhost.Need(t, "ssh")
	testhost.Each(t, testhost.Options{}, func(t *testing.T, h *testhost.Host) {
		cmd := exec.CommandContext(t.Context(), ssh, "-F", h.ConfigFile, h.Alias, "echo ready; cat")
		_, _ = cmd.StdinPipe()
		stdout, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
			t.Error(err)
		}
		h.Cut()
		_, _ = io.Copy(io.Discard, stdout)
		err := cmd.Wait()
		if cmd.ProcessState.ExitCode() != 255 {
			t.Errorf("ssh ended with %v, want status 255", err)
		}
	})
}
