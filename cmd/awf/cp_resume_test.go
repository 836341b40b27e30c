//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
)

// putNoise writes a file that cannot be compressed.
func (m *machine) putNoise(t *testing.T, name string, size int) {
	content := make([]byte, size)
	var seed [32]byte
	copy(seed[:], name)
	_, _ = rand.NewChaCha8(seed).Read(content) // It never fails.
	m.put(t, name, string(content))
}

func TestCopiesSurviveCuts(t *testing.T) {
	m := outageMachine(t)
	m.putNoise(t, "src/large", 20<<20)
	for i := range 200 {
		m.putNoise(t, fmt.Sprint("src/", i), 20<<10)
	}
	m.script(t, "true").exits(0) // This installs the worker.
	for dst, words := range map[string][]string{
		"up":   {"cp", "-r", "src", m.target + ":up"},
		"down": {"sync", m.target + ":src", "down"},
	} {
		logins := m.host.Logins()
		m.host.After(2<<20, func() {
			m.host.Cut()
			go m.host.After(12<<20, m.host.Cut)
		})
		stdout, _ := m.awf(t, append(words, "--resume", "1m", "--json")...).exits(0)
		wantAll(t, stdout, fmt.Sprintf(`"failed":0,"bytes":%d,`, 20<<20+200*20<<10))
		m.command(t, "diff", "-r", "src", dst).exits(0)
		if n := m.host.Logins() - logins; n < 3 {
			t.Errorf("%s logged in only %d times", words[0], n)
		}
	}
}

func TestCopyShowsAnOutageAboveItsBarAndCanBeInterrupted(t *testing.T) {
	m := outageMachine(t)
	m.putNoise(t, "large", 20<<20)
	m.script(t, "true").exits(0) // This installs the worker.
	m.host.After(4<<20, m.host.Stall)
	c := m.console(t, "cp", "large", m.target+":copy")
	c.Await(lostNotice + "\nlarge ")
	wantOnce(t, c.Screen(), lostNotice, "MiB /")
	m.signalAwf(t, syscall.SIGINT)
	c.ends(130)
	if _, err := os.Stat(m.dir + "/copy"); err == nil {
		t.Error("a part of the file has its name")
	}
}

func TestCopyFromATerminalMakesWayForALogin(t *testing.T) {
	m := outageMachine(t)
	c := m.promptingConsole(t, "cp", "-", m.target+":typed")
	c.Await("5 seconds")
	c.Enter("before")
	c.Await("7.0 b")
	c.logInAgain()
	c.Enter("after")
	c.Await("13.0 b")
	c.Press("C-d")
	c.ends(0)
	if typed := m.line(t, "typed"); typed != "before\nafter" || strings.Contains(c.Screen(), "sesame") {
		t.Errorf("the file holds %q, and the screen:\n%s", typed, c.Screen())
	}
}
