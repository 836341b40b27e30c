package mcpserver

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/envs"
)

// lineClient speaks to a server line by line.
type lineClient struct {
	t     *testing.T
	input io.Writer
	lines chan string
	// heard holds the notifications that have been passed over.
	heard []string
	// greeting is the answer to initialize.
	greeting string
}

// serveLines starts a server whose target "far" is opened by open, and greets it as the client name.
func serveLines(t *testing.T, name string, open func(context.Context, string) (envs.ExecutionEnv, error)) *lineClient {
	serverIn, input := io.Pipe()
	output, serverOut := io.Pipe()
	c := &lineClient{t: t, input: input, lines: make(chan string, 1000)}
	go func() {
		defer close(c.lines)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			c.lines <- lines.Text()
		}
	}()
	served := make(chan error, 1)
	go func() {
		served <- Serve(context.Background(), serverIn, serverOut, Options{Targets: []string{"far"}, Open: open})
		serverOut.Close()
	}()
	t.Cleanup(func() {
		input.Close()
		if err := <-served; err != nil {
			t.Errorf("the server ended with %v", err)
		}
	})
	c.greeting = c.exchange(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18",` +
		`"capabilities":{},"clientInfo":{"name":"` + name + `","version":"1"}}}`)
	c.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c
}

func opening(env envs.ExecutionEnv) func(context.Context, string) (envs.ExecutionEnv, error) {
	return func(context.Context, string) (envs.ExecutionEnv, error) { return env, nil }
}

func (c *lineClient) send(line string) {
	if _, err := io.WriteString(c.input, line+"\n"); err != nil {
		c.t.Fatal(err)
	}
}

func (c *lineClient) next() string {
	c.t.Helper()
	select {
	case line, ok := <-c.lines:
		if !ok {
			c.t.Fatal("the server has ended")
		}
		return line
	case <-time.After(time.Hour):
		c.t.Fatal("the server is silent")
		return ""
	}
}

// exchange sends a line, and returns the next one that is not a notification.
func (c *lineClient) exchange(line string) string {
	c.t.Helper()
	c.send(line)
	for {
		answer := c.next()
		if !strings.Contains(answer, `"method":"notifications/`) {
			return answer
		}
		c.heard = append(c.heard, answer)
	}
}

// expect calls a tool, whose answer must be JSON that matches the pattern.
func (c *lineClient) expect(tool, arguments, pattern string) string {
	c.t.Helper()
	answer := c.exchange(fmt.Sprintf(`{"jsonrpc":"2.0","id":"%p","method":"tools/call",`+
		`"params":{"name":%q,"arguments":%s,"_meta":{"progressToken":"p"}}}`, new(int), tool, arguments))
	if !regexp.MustCompile(pattern).MatchString(answer) {
		c.t.Fatalf("%s %s: want %s, got %.300s … %s",
			tool, arguments, pattern, answer, answer[max(len(answer)-300, 0):])
	}
	return answer
}

// awaitPush returns once a logging notification that contains want has come.
func (c *lineClient) awaitPush(want string) {
	c.t.Helper()
	for !regexp.MustCompile(`notifications/message.*` + want).MatchString(strings.Join(c.heard, "\n")) {
		c.heard = append(c.heard, c.next())
	}
}

func TestBadLinesAreAnswered(t *testing.T) {
	c := serveLines(t, "test", nil)
	ping := func(id, params string) string {
		return `{"jsonrpc":"2.0","id":` + id + `,"method":"ping","params":{"_meta":{"x":` + params + `}}}`
	}
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	long := `"` + strings.Repeat("x", maxLine) + `"`
	for _, row := range []struct{ line, want string }{
		{"hello", `"id":null,.*-32700`},
		{"\xff\xfe{\x00", `"id":null,.*-32700`},
		{`{"jsonrpc":"2.0","id":1,"method":"ping"`, `"id":1,.*-32700`},
		{ping("2", "0") + " x", `"id":2,.*-32700`},
		{"null", `"id":null,.*-32600`},
		{"[]", `-32600`},
		{"[1]", `-32600`},
		{`{"id":3,"method":"ping"}`, `"id":3,.*-32600`},
		{ping("{}", "0"), `"id":null,.*-32600`},
		{ping("4", nested(maxDepth-3)), `"id":4,"result"`},
		{ping("5", nested(maxDepth)), `"id":5,.*-32600.*1000`},
		{ping("6", nested(100_000)), `"id":6,.*-32700.*1000`},
		{`{"method":"ping","params":{"id":1,"x":` + long + `},"jsonrpc":"2.0","id":"a"}`, `"id":"a",.*-32600.*16 MiB`},
		{"\n\r\n" + byteOrderMark + ping("7", "0") + "\r", `"id":7,"result"`},
		{"[" + ping("8", "0") + `,{"jsonrpc":"2.0","method":"x"},` + ping("9", "0") + "]", `^\[.*result.*result.*\]$`},
		{"[" + ping("10", "0") + "," + ping("10", "0") + "]", `-32600.*twice`},
		{`{"jsonrpc":"2.0","id":11,"method":"tools/call"}`, `"id":11,"error"`},
		{`{"jsonrpc":"2.0","id":12,"method":"tools/call","params":null}`, `"id":12,"error"`},
		{`{"jsonrpc":"2.0","id":13,"method":"tools/call","params":{"name":"read","arguments":null}}`, `"id":13,`},
		{ping("14", "0"), `"id":14,"result"`},
	} {
		answer := c.exchange(row.line)
		if !regexp.MustCompile(row.want).MatchString(answer) || !json.Valid([]byte(answer)) {
			t.Errorf("%.80q is answered with %.300s; want %s", row.line, answer, row.want)
		}
	}
}

// sluggish is a machine with one task that never ends, and a file system that hangs.
type sluggish struct {
	envs.ExecutionEnv
	closed chan struct{}
}

func (s sluggish) Scope(string) envs.ExecutionEnv { return s }
func (s sluggish) Done() <-chan struct{}          { return s.closed }
func (s sluggish) Err() error                     { return nil }
func (s sluggish) Info() envs.Info                { return envs.Info{} }

func (s sluggish) Close() error {
	close(s.closed)
	return nil
}

func (s sluggish) ListTasks(context.Context, string) ([]envs.Task, error) { return nil, nil }

func (s sluggish) Notifications(context.Context, string) ([]envs.TaskSnapshot, error) {
	return nil, nil
}

func (s sluggish) TaskOutput(_ context.Context, _ string, opts envs.TaskOutputOptions) (envs.TaskSnapshot, error) {
	time.Sleep(opts.Wait)
	return envs.TaskSnapshot{Task: envs.Task{State: envs.TaskRunning}}, nil
}

func (s sluggish) StopTask(context.Context, string) (envs.Task, error) {
	<-s.closed
	return envs.Task{}, errors.New("closed")
}

func TestNoCallOutlastsAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := serveLines(t, "test", func(context.Context, string) (envs.ExecutionEnv, error) {
			time.Sleep(80 * time.Second)
			return sluggish{closed: make(chan struct{})}, nil
		})
		for _, row := range []struct{ tool, arguments, want string }{
			{"task_list", `{}`, "still connecting"},
			{"task_list", `{}`, "No tasks"},
			{"task_output", `{"id":"b_00000000","wait_ms":600000}`, "running.*at most 45 s"},
			{"task_stop", `{"id":"b_00000000"}`, "took too long.*may have"},
		} {
			began := time.Now()
			c.heard = nil
			c.expect(row.tool, row.arguments, row.want)
			if took := time.Since(began); took >= time.Minute {
				t.Errorf("%s took %v", row.tool, took)
			}
			if len(c.heard) < 10 || !strings.Contains(c.heard[0], `"progressToken":"p"`) {
				t.Errorf("%s reported its progress as %q", row.tool, c.heard)
			}
		}
	})
}

func TestSlowCopyGoesOnInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(server)
		runs := 0
		call := func(client context.Context, takes time.Duration) string {
			ctx, end := beginCall(client)
			defer end(nil)
			job := s.joinCopy(ctx, "a to b", func(ctx context.Context, opts envs.CopyOptions) (envs.CopyReport, error) {
				runs++
				opts.OnProgress(1, 2)
				select {
				case <-time.After(takes):
					return envs.CopyReport{Copied: 1}, nil
				case <-ctx.Done():
					return envs.CopyReport{}, ctx.Err()
				}
			})
			content, err := s.awaitCopy(ctx, job)
			return fmt.Sprint(content, err)
		}
		check := func(got, want string, wantRuns, wantNotices int) {
			t.Helper()
			time.Sleep(time.Second)
			notices := s.copies.takeEnded(maxNotifications)
			if !strings.Contains(got, want) || runs != wantRuns || len(notices) != wantNotices {
				t.Errorf("want %q, got %q after %d runs, with the notices %q", want, got, runs, notices)
			}
		}
		check(call(t.Context(), time.Minute), "1 of 2 bytes", 1, 0)
		check(call(t.Context(), time.Minute), "Entries copied: 1", 1, 0)
		check(call(t.Context(), callLimit+time.Millisecond), "background", 2, 1)
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		check(call(impatient, time.Hour), "deadline", 3, 0)
	})
}

func TestEndIsPushedAndThenReportedOnce(t *testing.T) {
	c := serveLines(t, "test", opening(openLocal(t)))
	c.expect("bash_bg", `{"command":"read word; echo $word; exit 7","label":"job"}`, "running")
	heard := c.expect("task_input", `{"id":"job","content":"bye\n"}`, "4 bytes")
	c.awaitPush(`has ended: exit code 7]\\nbye`)
	heard += c.expect("task_list", `{}`, "exit code 7")
	heard += c.expect("task_list", `{}`, "exit code 7")
	if strings.Count(heard, "has ended") != 1 {
		t.Errorf("want one notification in %s", heard)
	}
	c.expect("task_output", `{"id":"job"}`, `bye\\n.Task b_`)
	c.expect("task_stop", `{"id":"job"}`, `Task b_\w+: exit code 7`)
	c.expect("task_discard", `{"id":"job"}`, `Task b_\w+ is discarded`)
	c.expect("task_output", `{"id":"job"}`, `no task has the id or label`)
}

func TestLabelMeansTheAgentsTaskFirst(t *testing.T) {
	env := openLocal(t)
	var ids []string
	for _, who := range []string{owner, "cli"} {
		spec := envs.TaskSpec{Command: envs.Command{Script: "true"}, Label: "server", Owner: who}
		task, err := envs.RunTask(t.Context(), env, spec, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, task.ID)
	}
	if id, err := findTask(t.Context(), env, "server"); id != ids[0] {
		t.Errorf("of %q, the label means %q: %v", ids, id, err)
	}
}

func TestInstructionsNameTheWorkingDirectories(t *testing.T) {
	if greeting := serveLines(t, "test", nil).greeting; !strings.Contains(greeting, "AGENTS.md or CLAUDE.md") {
		t.Errorf("the greeting is %s", greeting)
	}
	here := t.TempDir()
	t.Chdir(here)
	got := instructions(Options{Targets: strings.Fields("box local " + strings.Repeat("web ", 500)), Dir: "app"})
	for _, want := range []string{"- box: app, from", "- local: " + here + "/app\n", "more, which"} {
		if !strings.Contains(got, want) || len(got) > 2048 {
			t.Errorf("want %q within 2,048 bytes of %s", want, got)
		}
	}
}

func TestCodexGetsSmallerPages(t *testing.T) {
	env := openLocal(t).Scope(t.TempDir())
	c := serveLines(t, "codex-mcp-client", opening(env))
	c.expect("bash", `{"command":"seq -f 'the line with the number %g' 1000 >f; tr -d '\\n' <f >wide"}`, "exit code 0")
	for _, row := range []struct{ tool, arguments, want string }{
		{"read", `{"path":"f"}`, `number \d+\\n.Lines 1-\d+ of 1000.*offset=`},
		{"read", `{"path":"wide"}`, `Line 1 goes on`},
		{"grep", `{"pattern":"line","path":"f","limit":1000}`, "There are more"},
		{"bash", `{"command":"cat f"}`, `number 1000\\n.*For the rest`},
		{"bash_bg", `{"command":"cat f","label":"cat","wait_ms":45000}`, "from=0"},
		{"task_output", `{"id":"cat","from":0}`, "For later output"},
		{"edit", `{"path":"f","old":"line","new":"row","all":true}`, "replaced: 1000"},
	} {
		if answer := c.expect(row.tool, row.arguments, row.want); len(answer) > 10_000 {
			t.Errorf("%s %s returns %d bytes", row.tool, row.arguments, len(answer))
		}
	}
}
