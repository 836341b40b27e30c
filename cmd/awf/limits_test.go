//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func TestLimitsOfManyHosts(t *testing.T) {
	t.Parallel()
	testhost.SkipIfShort(t, "it moves a lot of data")
	m := localMachine(t)
	_, stderr := m.onFleet(t, "exec", "h[0-10000]", "-c", "true").exits(2)
	wantAll(t, stderr, "more than 10000 targets")

	_, stderr = m.onFleet(t, "exec", "h1,", "--group", "-c", fmt.Sprint("head -c ", 16<<20+1, " /dev/zero")).exits(255)
	wantAll(t, stderr, "at most 16 MiB")

	// A command must not take the cut for the end of its input.
	zeros, err := os.Open("/dev/zero")
	must(t, err)
	defer zeros.Close()
	p := m.onFleet(t, "exec", "h1,", "-c", "cat >/dev/null && echo whole")
	p.Stdin = io.LimitReader(zeros, 64<<20+1)
	stdout, stderr := p.exits(255)
	wantAll(t, stderr, "at most 64 MiB")
	if stdout != "" {
		t.Errorf("the command went on: %q", stdout)
	}

	stdout, _ = m.onFleet(t, "exec", "h1,", "-c", fmt.Sprint("head -c ", 3<<19, " /dev/zero")).exits(0)
	first, rest, _ := strings.Cut(stdout, "\n")
	if len(first) < 1<<20 || !strings.HasPrefix(rest, "h1: ") || strings.Count(stdout, "\x00") != 3<<19 {
		t.Errorf("a long line came as %d and %d bytes", len(first), len(rest))
	}
}

func TestLimitOfAFetchedBody(t *testing.T) {
	t.Parallel()
	testhost.SkipIfShort(t, "it moves a lot of data")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/announced" { // and never sent
			w.Header().Set("Content-Length", fmt.Sprint(256<<20+1))
			return
		}
		for chunk := make([]byte, 1<<20); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}))
	defer server.Close()
	m := localMachine(t)
	m.put(t, "w.star", `def main(wf): return wf.env.fetch(wf.args[0], method = wf.args[1]).status`)
	for _, args := range [][]string{
		{"fetch", "local", server.URL + "/announced", "--json"},
		{"fetch", "local", server.URL + "/endless", "--json"},
		{"run", "w.star", "--", server.URL + "/announced", "GET"},
		{"run", "w.star", "--", server.URL + "/endless", "GET"},
	} {
		_, stderr := m.awf(t, args...).exits(1)
		wantAll(t, stderr, "the body is over 256 MiB")
	}
	m.awf(t, "fetch", "local", server.URL+"/announced", "--json", "-X", "HEAD").exits(0)
	m.awf(t, "run", "w.star", "--", server.URL+"/announced", "HEAD").exits(0)
}

func TestLimitsOfMCP(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	a := m.agent(t)
	sparse := func(size int64) string {
		m.put(t, "file", "\x89PNG\r\n\x1a\n")
		must(t, os.Truncate(filepath.Join(m.dir, "file"), size))
		return "file"
	}
	const image = 15 << 20 / 4
	a.expect("read", input{"path": sparse(image)}, fmt.Sprint("image/png of ", image))
	a.expect("read", input{"path": sparse(image + 1)}, fmt.Sprint("^error.*limit of ", image, " bytes.*Scale"))
	a.expect("edit", input{"path": sparse(32<<20 + 1), "old": "PNG", "new": "GIF"},
		fmt.Sprint("^error.*limit of ", 32<<20, " bytes.*Use bash"))
	m.put(t, "many", strings.Repeat("hit\n", 201))
	a.expect("grep", input{"path": "many", "pattern": "hit"}, `many:200:hit\n[^\n]*There are more`)
}

func TestLimitsOfAgents(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "agent.sh", `
for tool in "size 65534" "size 65537" "make 65536" "make 65537"; do
	set -- $tool
	if [ $1 = size ]; then head -c $2 /dev/zero | tr '\0' x; else printf $2; fi | "$AWF_WFA" tool $1 >out 2>&1
	echo "$tool: $? $(tr -s x <out | tr '\n' ' ')"
done >seen
head -c 2200000 /dev/zero | tr '\0' x | "$AWF_WFA" result "$AWF_CALL_ID" >>seen 2>&1
head -c 2097152 /dev/zero | tr '\0' x | "$AWF_WFA" result "$AWF_CALL_ID"`)
	m.put(t, "w.star", `
def main(wf):
    tools = {"size": wf.tool("Measure.", lambda s: len(s)), "make": wf.tool("Make.", lambda n: "x" * int(n))}
    tools.update({"t%d" % i: tools["size"] for i in range(14)})
    print(wf.catch(lambda: wf.agent("more", command = "true", tools = dict(tools, more = tools["size"]))).error.message)
    print(wf.catch(lambda: wf.agent("k" * 101, command = "true")).ok)
    return len(wf.agent("k" * 100, command = ["sh", "agent.sh"], tools = tools).run("x").value)`)
	stdout, stderr := m.run(t).exits(0)
	wantAll(t, stdout, "2097152\n")
	wantAll(t, stderr, "has 17 tools; the most is 16", "False")
	wantAll(t, m.line(t, "seen"), "size 65534: 0 65534",
		"size 65537: 3 invalid-input: the input does not fit: it is over 64 KiB",
		"make 65536: 0 x",
		"make 65537: 1 tool-failed: it ran, but its output of 65537 bytes is over the limit of 64 KiB",
		"request-too-large: a request is at most 2101248 bytes")

	_, stderr = m.awf(t, "run", "w.star", "--id", strings.Repeat("i", 101)).exits(2)
	wantAll(t, stderr, "up to 100 letters")
}

func TestLimitsOfMessages(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", `
def main(wf):
    me, busy = wf.participant("me"), wf.agent("busy", command = "echo >busy; exec sleep 600")
    wf.route(me, busy)
    wf.parallel([lambda: busy.run("x"), lambda: wf.stop(str(len(wf.ask(me, "go on?"))))])`)
	p := m.run(t).start()
	m.line(t, "busy")
	m.awf(t, "inbox", "one", "--wait", patience.String()).exits(0)
	say := func(verb, to string, size, code int, want string) {
		t.Helper()
		p := m.awf(t, verb, "one", to, "--json")
		p.Stdin = strings.NewReader(strings.Repeat("x", size))
		stdout, _ := p.exits(code)
		wantAll(t, stdout, want)
	}
	for _, size := range []int{16<<10 + 1, 2 << 20} {
		say("send", "busy", size, 1, "at most 16 KiB")
		say("reply", "workflow", size, 1, "at most 16 KiB")
	}
	for range 16 {
		say("send", "busy", 16<<10, 0, "delivered")
	}
	say("send", "busy", 1, 1, "busy has 16 unread messages")
	say("reply", "workflow", 16<<10, 0, "delivered")
	_, stderr := p.exits(3)
	wantAll(t, stderr, "16384")
}
