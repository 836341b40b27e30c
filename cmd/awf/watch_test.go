//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/awf/awf/cmd/awf/internal/watchview"
)

// watching is a run of awf watch, and its two outputs.
type watching struct {
	*process
	out, notices *bufio.Scanner
}

func startWatching(p *process) watching {
	p.Stderr = nil
	stderr, err := p.StderrPipe()
	must(p.t, err)
	return watching{p, bufio.NewScanner(p.startPiped()), bufio.NewScanner(stderr)}
}

// scanTo reads up to a line that holds part, and returns that and all before it.
func scanTo(t *testing.T, lines *bufio.Scanner, part string) (line, before string) {
	t.Helper()
	for lines.Scan() {
		if strings.Contains(lines.Text(), part) {
			return lines.Text(), before
		}
		before += lines.Text() + "\n"
	}
	t.Fatalf("no line holds %q:\n%.2000s", part, before)
	return "", ""
}

func createFiles(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
}

func TestWatchPrintsChangesUntilInterrupted(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		for mode, flag := range map[string]string{"native": "--poll=false", "polling": "--poll"} {
			dir := filepath.Join(m.dir, mode)
			w := startWatching(m.awf(t, "watch", m.target+":"+mode, "-r", "--exclude", "*.log", flag))
			_, before := scanTo(t, w.notices, fmt.Sprintf("watching %s (%s)", dir, mode))
			if !strings.Contains(before, "does not exist yet") {
				t.Errorf("a missing path got only %q", before)
			}
			createFiles(t, dir, "sub/a.log", "sub/b")
			if line, before := scanTo(t, w.out, "sub/b"); line != dir+"/sub/b" || strings.Contains(before, "a.log") {
				t.Errorf("printed %q, then %q", before, line)
			}
			w.signal(syscall.SIGINT)
			w.exits(130)
		}
	})
}

func TestWatchNamesEachMachineAndReportsALoss(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		here := t.TempDir()
		w := startWatching(m.awf(t, "watch", m.target+":there", here, "--resume", "0"))
		scanTo(t, w.notices, "watching")
		scanTo(t, w.notices, "watching")
		createFiles(t, here, "a")
		scanTo(t, w.out, "local:"+here+"/a")
		createFiles(t, m.dir, "there")
		scanTo(t, w.out, m.target+":"+m.dir+"/there")
		m.host.Cut()
		scanTo(t, w.notices, "connection lost")
		w.exits(255)
	})
}

func TestWatchJSON(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	w := startWatching(m.awf(t, "watch", "d", "-r", "--json"))
	scanTo(t, w.notices, "watching")
	createFiles(t, m.dir, "d/é")
	if line, _ := scanTo(t, w.out, "é"); line != `{"target":"local","path":"`+m.dir+`/d/é","overflow":false}` {
		t.Errorf("printed %s", line)
	}
	if runtime.GOOS != "darwin" { // whose names must be UTF-8
		createFiles(t, m.dir, "d/odd\xff\n")
		line, _ := scanTo(t, w.out, "odd")
		var got watchview.Line
		must(t, json.Unmarshal([]byte(line), &got))
		if string(got.PathBytes) != m.dir+"/d/odd\xff\n" {
			t.Errorf("printed %s", line)
		}
	}

	for i := range 1500 {
		createFiles(t, m.dir, fmt.Sprint("full", strings.Repeat("/"+strings.Repeat("n", 240), 3), "/", i))
	}
	must(t, os.Rename(m.dir+"/full", m.dir+"/d/full"))
	scanTo(t, w.out, `"path":"`+m.dir+`/d","overflow":true`)
	scanTo(t, w.notices, "may have been missed")
	w.signal(syscall.SIGTERM)
	scanTo(t, w.out, "/d/full")
	for w.out.Scan() { // awf may be in the middle of the batch
	}
	w.exits(143)
}

func TestWatchEscapesNamesOnATerminal(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	screen, terminal, err := pty.Open()
	must(t, err)
	defer screen.Close()
	p := m.awf(t, "watch", ".")
	p.Stdout, p.Stderr = terminal, terminal
	p.start()
	terminal.Close()
	lines := bufio.NewScanner(screen)
	scanTo(t, lines, "watching")
	createFiles(t, m.dir, "a\x1b[2J\nb")
	scanTo(t, lines, m.dir+`/a\x1b[2J\nb`)
	p.signal(syscall.SIGINT)
	_, _ = io.Copy(io.Discard, screen) // ends with EIO
	p.exits(130)
}
