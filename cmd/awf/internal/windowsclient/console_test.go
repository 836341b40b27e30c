//go:build unix

package windowsclient

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/awf/awf/internal/testkit/testhost"
)

// console is an awf.exe on a terminal, of which Wine makes a console.
type console struct {
	transcript
	cmd      *exec.Cmd
	keyboard *os.File
}

func (c client) startOnConsole(t *testing.T, args ...string) *console {
	t.Helper()
	return startConsole(t, c.command(t, args...))
}

func startConsole(t *testing.T, cmd *exec.Cmd) *console {
	t.Helper()
	screen := &console{cmd: cmd}
	var err error
	screen.keyboard, err = pty.StartWithSize(screen.cmd, &pty.Winsize{Rows: 30, Cols: 100})
	check(t, err)
	go io.Copy(&screen.transcript, screen.keyboard) //nolint:errcheck // It ends with the terminal.
	t.Cleanup(func() {
		_ = screen.cmd.Wait() // The test has waited already, or its end has killed the program.
		screen.keyboard.Close()
		if t.Failed() {
			t.Logf("the screen got %q", screen.String())
		}
	})
	return screen
}

// answer types keys once the screen has got a match of pattern.
func (c *console) answer(t *testing.T, pattern, keys string) {
	t.Helper()
	c.await(t, pattern)
	send(t, c.keyboard, keys)
}

func (c *console) finish(t *testing.T, code int) {
	t.Helper()
	err := c.cmd.Wait()
	if c.cmd.ProcessState.ExitCode() != code {
		t.Fatalf("awf ended with %v, want exit code %d", err, code)
	}
}

func (c client) testShell(t *testing.T) {
	screen := c.startOnConsole(t,
		"shell", "BOX", "-o", "UserKnownHostsFile=~/new_hosts", "-o", "GlobalKnownHostsFile=/dev/null")
	screen.answer(t, `fingerprint\]`, "yes\r")
	screen.answer(t, `[$#]( |\x1b|$)`, "echo é$((6*7))x$(stty size | tr ' ' x)\r")
	screen.answer(t, "é42x30x100", "sh -c 'echo $((7*7))s; exec sleep 600'\r")
	screen.answer(t, "49s", "\x03")
	screen.answer(t, `(?s)49s.*[$#]`, "exit 5\r")
	screen.finish(t, 5)
	contains(t, read(t, c.home("new_hosts")), testhost.KeyLine(c.host.HostKey))
}

func (c client) testTypedInput(t *testing.T) {
	screen := c.startOnConsole(t, "exec", "BOX", "-c", "echo ready; head -n 1 >typed")
	screen.answer(t, "ready", "café\r")
	screen.finish(t, 0)
	equal(t, read(t, c.there("typed")), "café\n")
}

// A login's prompt takes the console in the middle of a line.
func (c client) testHalfALine(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	screen := startConsole(t, c.Command(ctx, c.Build(t, "cmd/awf/internal/windowsclient/testdata/prompt")))
	screen.answer(t, "size=100x30", "half")
	screen.await(t, "half")
	write(t, c.home("interrupt"), "")
	screen.answer(t, "password:", "secret\r")
	screen.finish(t, 0)
	equal(t, read(t, c.home("heard")), "half|secret")
	if strings.Contains(screen.String(), "secret") {
		t.Error("the password was shown")
	}
}

func (c client) testQuestion(t *testing.T) {
	write(t, c.home("ask.star"), `def main(wf):
    wf.local.write("answer", wf.ask(wf.participant("me"), "Ship it?"))
`)
	unattended := c.start(t, "run", "ask.star")
	advice := unattended.stderr.await(t, `--id \S+ --continue`)
	check(t, unattended.cmd.Process.Kill())
	eventually(t, "the end of the run", func() bool { return !strings.Contains(c.run(t, "runs"), "running") })

	screen := c.startOnConsole(t, append([]string{"run", "ask.star"}, strings.Fields(advice)...)...)
	screen.answer(t, "workflow>", "\r")
	screen.answer(t, "(?s)workflow>.*workflow>", "sí\r")
	screen.finish(t, 0)
	equal(t, read(t, c.home("answer")), "sí")
}
