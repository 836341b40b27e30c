package testhost

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// screenPatience bounds a wait for the screen. Only a failing test uses it up.
const screenPatience = 50 * time.Second

// Tmux is a terminal of 30 rows and 100 columns, on a tmux server of its own.
type Tmux struct {
	t               testing.TB
	program, socket string
}

// StartTmux runs argv in a new terminal, in dir and with these variables. The
// terminal hangs up when the test ends. Under -short it skips the test.
func StartTmux(t testing.TB, dir string, env []string, argv ...string) *Tmux {
	t.Helper()
	SkipIfShort(t, "it starts tmux")
	m := &Tmux{t: t, program: Need(t, "tmux"), socket: filepath.Join(ShortDir(t), "tmux")}
	config := m.socket + ".conf"
	writeLines(t, config,
		"set -g status off",
		"set -g default-terminal screen",
		"set -g escape-time 0",
		"set -g remain-on-exit on")

	start := m.command(append([]string{"-f", config, "new-session", "-d", "-x", "100", "-y", "30"}, argv...)...)
	start.Dir = dir
	start.Env = env
	if output, err := start.CombinedOutput(); err != nil {
		t.Fatalf("testhost: tmux: %v: %s", err, output)
	}
	t.Cleanup(m.HangUp)
	return m
}

// HangUp closes the terminal, like closing its window.
func (m *Tmux) HangUp() { _ = m.command("kill-server").Run() } // fails if it is closed already

// Type types text as it is.
func (m *Tmux) Type(text string) {
	m.t.Helper()
	// To tmux, a semicolon at the end of a word ends the command.
	if rest, found := strings.CutSuffix(text, ";"); found {
		text = rest + `\;`
	}
	m.run("send-keys", "-l", "--", text)
}

// Press presses keys, which have tmux's names: "Enter", "Escape", "C-c".
func (m *Tmux) Press(keys ...string) {
	m.t.Helper()
	m.run(append([]string{"send-keys", "--"}, keys...)...)
}

// Enter types a line.
func (m *Tmux) Enter(line string) {
	m.t.Helper()
	m.Type(line + "\r")
}

// Resize changes the terminal's size. The program in it may hear of that later.
func (m *Tmux) Resize(rows, cols int) {
	m.t.Helper()
	m.run("resize-window", "-x", strconv.Itoa(cols), "-y", strconv.Itoa(rows))
}

// Screen returns the text on the screen, with wrapped lines joined.
func (m *Tmux) Screen() string {
	m.t.Helper()
	return m.run("capture-pane", "-p", "-J")
}

// Format expands one of tmux's formats, such as "#{alternate_on}".
func (m *Tmux) Format(format string) string {
	m.t.Helper()
	return strings.TrimSuffix(m.run("display-message", "-p", format), "\n")
}

// Await waits until the screen shows text.
func (m *Tmux) Await(text string) {
	m.t.Helper()
	deadline := time.Now().Add(screenPatience)
	for !strings.Contains(m.Screen(), text) {
		if time.Now().After(deadline) {
			m.t.Fatalf("the screen never showed %q:\n%s", text, m.Screen())
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (m *Tmux) command(args ...string) *exec.Cmd {
	return exec.Command(m.program, append([]string{"-u", "-S", m.socket}, args...)...)
}

func (m *Tmux) run(args ...string) string {
	m.t.Helper()
	output, err := m.command(args...).CombinedOutput()
	if err != nil {
		m.t.Fatalf("testhost: tmux %q: %v: %s", args, err, output)
	}
	return string(output)
}
