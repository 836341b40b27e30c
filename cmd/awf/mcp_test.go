//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/internal/testkit/testhost"
)

// agent is a client of "awf mcp". The SDK ends a session at the first byte on stdout
// that is not protocol, so every call checks that too.
type agent struct {
	*mcp.ClientSession
	t *testing.T
}

type input map[string]any

var taskID = regexp.MustCompile(`b_[0-9a-f]{8}`)

func (m *machine) agent(t *testing.T, args ...string) *agent {
	p := m.awf(t, slices.Concat([]string{"mcp", "-v", m.target}, args)...)
	p.Stdout, p.Cancel = nil, nil
	server := &mcp.CommandTransport{Command: p.Cmd, TerminateDuration: patience}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), server, nil)
	must(t, err)
	t.Cleanup(func() {
		if err := session.Close(); err != nil {
			t.Errorf("awf mcp ended with %v:\n%s", err, &p.stderr)
		}
	})
	return &agent{session, t}
}

// call returns a result's text, after "error: " if it is one, and checks the cap.
func (a *agent) call(ctx context.Context, tool string, in input) string {
	result, err := a.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: in})
	if err != nil {
		return "protocol error: " + err.Error()
	}
	var text string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			text += c.Text + "\n"
		case *mcp.ImageContent:
			text += fmt.Sprintf("%s of %d bytes", c.MIMEType, len(c.Data))
		}
	}
	if len(text) > 50<<10 || strings.Count(text, "\n") > 2000 {
		a.t.Errorf("%s returned %d bytes in %d lines", tool, len(text), strings.Count(text, "\n"))
	}
	if result.IsError {
		return "error: " + text
	}
	return text
}

// expect calls a tool, whose text must match the pattern.
func (a *agent) expect(tool string, in input, pattern string) string {
	a.t.Helper()
	text := a.call(a.t.Context(), tool, in)
	if !regexp.MustCompile(`(?s)`+pattern).MatchString(text) ||
		strings.HasPrefix(text, "error") != strings.HasPrefix(pattern, "^error") {
		a.t.Fatalf("%s %.200v: want %s, got %.600q … %q", tool, in, pattern, text, text[max(len(text)-300, 0):])
	}
	return text
}

func TestMCPFiles(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		a := m.agent(t)
		a.expect("environments", nil, "not connected")
		a.expect("write", input{"path": "src/a.txt", "content": "one\ntwo\nthree\n"}, "14 bytes")
		a.expect("environments", nil, "working in "+m.dir)
		a.expect("read", input{"path": "src/a.txt", "offset": 2, "limit": 1}, `^ +2\ttwo\n.Lines 2-2 of 3.*offset=3`)
		a.expect("read", input{"path": "src/a.txt", "offset": 4}, "^error.*has 3 lines")
		a.expect("read", input{"path": "src"}, "^error.*use ls")
		a.expect("read", input{"path": "absent"}, "^error.*Check the name")
		m.put(t, "src/.gitignore", "*.log\n")
		a.expect("write", input{"path": "src/deep/b.log", "content": "two\n"}, "4 bytes")
		a.expect("ls", input{"path": "src"}, `^[^\n]*gitignore\n[^\n]* 14 a.txt\n[^\n]* deep/\n\n$`)
		a.expect("glob", input{"path": "src", "pattern": "**/*.{txt,log}"}, `^src/a.txt\n\n$`)
		a.expect("grep", input{"path": "src", "pattern": "tw.", "context": 1},
			`^src/a.txt-1-one\nsrc/a.txt:2:two\nsrc/a.txt-3-three\n\n$`)
		a.expect("grep", input{"path": "src", "pattern": "TWO", "ignore_case": true, "no_ignore": true},
			`src/deep/b.log:1:two`)
		a.expect("grep", input{"path": "src/a.txt", "pattern": "one|two", "context": 2},
			`^src/a.txt:1:one\nsrc/a.txt:2:two\nsrc/a.txt-3-three\n\n$`)
		a.expect("read", input{"path": "src/a.txt", "column": 6}, "^error.*only 4 bytes")
		a.expect("copy", input{"from": "src", "to": "again"}, "copied")
		a.expect("read", input{"path": "again/deep/b.log"}, "two")
		m.put(t, "shot", "\x89PNG\r\n\x1a\n\x00\x00")
		a.expect("read", input{"path": "shot"}, "image/png of 10 bytes")

		m.put(t, "dos", "\uFEFFone\r\ntwo\r\ntwo\r\n")
		file := filepath.Join(m.dir, "dos")
		must(t, os.Chmod(file, 0o751))
		must(t, os.Symlink("dos", filepath.Join(m.dir, "link")))
		a.expect("edit", input{"path": "link", "old": "two", "new": "2"}, "^error.*more than once")
		a.expect("edit", input{"path": "link", "old": "one\ntwo", "new": "1\n1.5\n2"}, "replaced: 1")
		content, err := os.ReadFile(file)
		must(t, err)
		info, err := os.Stat(file)
		must(t, err)
		if string(content) != "\uFEFF1\r\n1.5\r\n2\r\ntwo\r\n" || info.Mode() != 0o751 {
			t.Errorf("the edit left %q with mode %v", content, info.Mode())
		}

		if os.WriteFile(filepath.Join(m.dir, "caf\xe9"), []byte("latin"), 0o600) == nil { // not on macOS
			a.expect("glob", input{"pattern": "caf*"}, `^caf\\xe9\n`)
			a.expect("read", input{"path": `caf\xe9`}, "latin")
		}
	})
}

func TestMCPCapsResultsAndMovesLittle(t *testing.T) {
	t.Parallel()
	testhost.SkipIfShort(t, "it moves a lot of data")
	eachMachine(t, func(t *testing.T, m *machine) {
		var log strings.Builder
		for i := range 200_000 {
			fmt.Fprintf(&log, "line %d\n", i+1)
		}
		must(t, os.Mkdir(filepath.Join(m.dir, "d"), 0o700))
		m.put(t, "d/log", log.String())
		m.put(t, "d/wide", strings.Repeat("é", 1<<20))
		m.put(t, "d/noise", strings.Repeat("\x01\xff\x00", 100_000))
		a := m.agent(t, "--cwd", "d")
		a.expect("read", input{"path": "log"}, `line 1900\n.*offset=1901`)
		if m.host != nil {
			moved := func() int64 { return m.host.BytesIn() + m.host.BytesOut() }
			before := moved()
			a.expect("read", input{"path": "log", "offset": 100_000, "limit": 100}, `^100000\tline 100000\n`)
			a.expect("grep", input{"pattern": "^line 123456$"}, `^log:123456:`)
			if n := moved() - before; n > 16<<10 {
				t.Errorf("a hundred lines and one match moved %d bytes", n)
			}
		}
		a.expect("read", input{"path": "wide"}, `é\n.Line 1 goes on: read with offset=1, column=9011\.`)
		a.expect("read", input{"path": "wide", "column": 2<<20 - 3}, `^ +1\téé\n\n$`)
		a.expect("read", input{"path": "noise"}, "^error.*is binary")
		a.expect("read", input{"path": strings.Repeat("x", 1<<20)}, "^error")
		a.expect("read", input{"path": "log", "limit": strings.Repeat("x", 1<<20)}, "^error")
		a.expect("grep", input{"pattern": "line", "limit": 9999}, "There are more")
		a.expect("bash", input{"command": "cat noise"}, `\\xff.*end of 300000 bytes`)
		rest := a.expect("bash", input{"command": "cat log"}, `line 200000\n.*For the rest`)
		a.expect("read", input{"path": regexp.MustCompile(`/\S+`).FindString(strings.ReplaceAll(rest, "]", "")),
			"limit": 1}, `\tline 1\n`)
		a.expect("task_list", nil, "No tasks")
		id := taskID.FindString(a.expect("bash_bg", input{"command": "cat log", "wait_ms": patience.Milliseconds()},
			"exit code 0.*from=0"))
		a.expect("task_output", input{"id": id, "from": 0},
			fmt.Sprintf(`^line 1\n.*line 1900\n.*from=%d\.`, strings.Index(log.String(), "line 1901")))
	})
}

func TestMCPTasks(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(slices.Concat([]byte(r.Method+r.Header.Get("X-Test")), body, bytes.Repeat([]byte{0}, 1<<20)))
	}))
	t.Cleanup(site.Close)
	eachMachine(t, func(t *testing.T, m *machine) {
		a := m.agent(t)
		a.expect("bash", input{"command": "cat; echo out; echo err >&2; exit 3"}, `^out\nerr\n.exit code 3`)
		a.expect("bash", input{"command": "sleep 100", "timeout_ms": 1}, "timed-out")
		a.expect("bash", input{"command": "true", "cwd": "absent"}, "^error.*absent")
		a.expect("task_list", nil, "No tasks")
		a.expect("fetch", input{"url": site.URL, "body": "b", "headers": input{"X-Test": "h"}},
			`^200 OK.*\n\nPOSThb.*For the rest`)

		id := taskID.FindString(a.expect("bash_bg",
			input{"command": `echo listening; while read l; do echo "got $l"; done`, "label": "dev"}, "running"))
		a.expect("task_output", input{"id": id, "until": "listening"}, "A line matched")
		a.expect("task_input", input{"id": id, "content": "hi\n"}, "3 bytes")
		a.expect("task_output", input{"id": id, "from": 10, "until": "got"}, `^got hi\n`)
		a.expect("task_stop", input{"id": id}, "stopped")
		a.expect("task_discard", input{"id": id}, "discarded")
		a.expect("task_list", nil, `^.No tasks[^\n]*\n\n$`)
		a.expect("bash_bg", input{"command": "test -t 0", "pty": true, "wait_ms": patience.Milliseconds()},
			"exit code 0")

		id = taskID.FindString(a.expect("bash_bg", input{"command": "cat; echo bye; exit 7"}, "running"))
		heard := a.expect("task_input", input{"id": id, "eof": true}, "0 bytes")
		eventually(t, "a result carries the notification", func() bool {
			heard += a.expect("environments", nil, "")
			return strings.Contains(heard, "has ended")
		})
		heard += a.expect("environments", nil, "")
		if strings.Count(heard, "has ended: exit code 7]\nbye") != 1 {
			t.Errorf("want one notification in %q", heard)
		}

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		answered := make(chan string)
		go func() { answered <- a.call(ctx, "bash", input{"command": "echo $$ > pid; sleep 100"}) }()
		pid := m.number(t, "pid")
		cancel()
		<-answered
		awaitGone(t, pid)
	})
}

func TestMCPCallCarriesOnThroughACut(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	a := m.agent(t)
	answered := make(chan string)
	command := "echo ran >>log; echo $$ >pid; until [ -e go ]; do sleep 0.05; done; cat log"
	go func() { answered <- a.call(t.Context(), "bash", input{"command": command}) }()
	m.number(t, "pid")
	m.host.Cut()
	a.expect("write", input{"path": "go", "content": "x"}, "1 bytes")
	if text := <-answered; !strings.HasPrefix(text, "ran\n[") {
		t.Errorf("the call in flight returned %q", text)
	}
}

func TestMCPSurvivesACutWithoutResuming(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		a := m.agent(t, "--resume", "0")
		answered := make(chan string)
		go func() { answered <- a.call(t.Context(), "bash", input{"command": "echo $$ >> pid; sleep 40"}) }()
		pid := m.number(t, "pid")
		m.host.Cut()
		if text := <-answered; !strings.Contains(text, "may have run") {
			t.Errorf("the call in flight returned %q", text)
		}
		id := taskID.FindString(a.expect("task_list", nil, `^b_\w+\trunning[^\n]*\n\n$`))
		must(t, a.Close())
		m.agent(t).expect("task_stop", input{"id": id}, "stopped")
		awaitGone(t, pid)
	})
}

func TestMCPKeepsToItsTargets(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		a := m.agent(t)
		a.expect("ls", input{"env": "local"}, "^error.*not a machine of this server")
		a.expect("copy", input{"from": ".", "to": "x", "to_env": "local"}, "^error.*not a machine of this server")

		both := m.agent(t, "local")
		there := filepath.Join(t.TempDir(), "copy")
		m.put(t, "f", "far")
		both.expect("copy", input{"from": "f", "to": there, "to_env": "local"}, "3 bytes")
		both.expect("read", input{"env": "local", "path": there}, "far")

		var names []string
		for tool, err := range m.agent(t, "--read-only").Tools(t.Context(), nil) {
			must(t, err)
			names = append(names, tool.Name)
			if !tool.Annotations.ReadOnlyHint {
				t.Errorf("%s is not read-only", tool.Name)
			}
		}
		if got := strings.Join(names, " "); got != "environments glob grep ls read task_list task_output" {
			t.Errorf("--read-only offers %s", got)
		}

		must(t, os.Truncate(m.host.KnownHosts, 0))
		m.agent(t).expect("ls", nil, "^error.*nothing ran.*awf connect")
	})
}
