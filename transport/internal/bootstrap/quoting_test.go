package bootstrap

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func TestEveryShellReadsTheSameWords(t *testing.T) {
	words := []string{
		"", "-a", " a  b ", `'"`, "$(echo x)", "`echo x`", "a;b", "%s", "!!", `\`, `\'\\`, "~", "{a,b}*", "#", "é\xff",
		"''", "\u2018\u2019",
	}
	line := ShellLine(append([]string{"env", "printf", "<%s>"}, words...))
	for _, shell := range []string{"sh", "bash", "zsh", "fish", "tcsh"} {
		t.Run(shell, func(t *testing.T) {
			cmd := exec.Command(testhost.Need(t, shell), "-c", line)
			cmd.Env = []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + t.TempDir()}
			if got, err := cmd.Output(); string(got) != "<"+strings.Join(words, "><")+">" || err != nil {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}
