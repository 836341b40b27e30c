//go:build unix

package windowsclient

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/wine"
)

// One prefix serves every case, since each costs seconds.
func TestClientUnderWine(t *testing.T) {
	wine.Run(t, func(t *testing.T, w *wine.Prefix) {
		c := newClient(t, w)
		t.Run("exec", c.testExec)
		t.Run("resume", c.testResume)
		t.Run("sync", c.testSync)
		t.Run("hosts file", c.testHostsFile)
		t.Run("watch", c.testWatch)
		t.Run("task", c.testTask)
		t.Run("network", c.testNetwork)
		t.Run("run", c.testRun)
		t.Run("mcp", c.testMCP)
		t.Run("refusals", c.testRefusals)
		t.Run("ssh.exe", c.testSettingsFromSSH)
		t.Run("shell", c.testShell)
		t.Run("typed", c.testTypedInput)
		t.Run("half a line", c.testHalfALine)
		t.Run("question", c.testQuestion)
		t.Run("agent", c.testAgent)
	})
}

func (c client) testExec(t *testing.T) {
	const input = "a\r\nb\n\x1a\x00\xff"
	j := c.start(t, "exec", "BOX", "--", "sh", "-c", `cat; echo "$0" >&2; exit 7`, `é "x" %PATH%\`)
	send(t, j.stdin, input)
	j.finish(t, 7)
	equal(t, j.stdout.String(), input)
	contains(t, j.stderr.String(), `é "x" %PATH%\`+"\n")
}

func (c client) testResume(t *testing.T) {
	j := c.start(t, "exec", "BOX", "--resume", "1m", "--", "cat")
	send(t, j.stdin, "before\n")
	j.stdout.await(t, "before")
	logins := c.host.Logins()
	c.host.Cut()
	send(t, j.stdin, "after\n")
	j.finish(t, 0)
	equal(t, j.stdout.String(), "before\nafter\n")
	if c.host.Logins() == logins {
		t.Error("awf did not log in again")
	}
	if strings.Contains(j.stderr.String(), "system's ssh") {
		t.Error("awf asks for an ssh that would change nothing")
	}
}

func (c client) testSync(t *testing.T) {
	files := map[string]string{"a.txt": "one\r\n", "sub dir/é.txt": "two", "large": strings.Repeat("0123456", 1<<20)}
	for name, content := range files {
		write(t, c.Path("C:/tree/"+name), content)
	}
	write(t, c.there("tree/stale"), "")
	c.run(t, "sync", `C:\tree`, "BOX:tree", "--delete")
	c.run(t, "cp", "-r", "BOX:tree", "C:/back")
	for name, content := range files {
		if read(t, c.there("tree/"+name)) != content || read(t, c.Path("C:/back/"+name)) != content {
			t.Errorf("%s has changed on its way", name)
		}
	}
	if _, err := os.Stat(c.there("tree/stale")); err == nil {
		t.Error("--delete has left a file")
	}
	contains(t, c.run(t, "sync", `C:\tree`, "BOX:tree"), "0 copied")

	c.run(t, "cp", `C:\tree\sub dir\*.txt`, "BOX:globbed/")
	contains(t, c.run(t, "ls", "BOX:globbed"), "é.txt")
	c.run(t, "cp", "BOX:tree/a.txt", `new\`)
	equal(t, read(t, c.home("new/a.txt")), "one\r\n")
}

func (c client) testHostsFile(t *testing.T) {
	write(t, c.Path("C:/fleet/hosts"), c.host.Target()+"\r\n")
	write(t, c.home("sent"), "content")
	for name, list := range map[string]string{
		"plain": `@C:\fleet\hosts`, "marked": "@:C:/fleet/hosts", "group": "@c:/fleet/hosts:all",
	} {
		c.run(t, "cp", "sent", list+":"+name)
		equal(t, read(t, c.there(name)), "content")
	}
}

func (c client) testWatch(t *testing.T) {
	write(t, c.home("live/first"), "")
	syncing := c.start(t, "sync", "live", "BOX:live", "--watch")
	arrived := func(name string) func() bool {
		return func() bool {
			_, err := os.Stat(c.there(name))
			return err == nil
		}
	}
	eventually(t, "the first pass", arrived("live/first"))

	watching := c.start(t, "watch", "BOX:live")
	eventually(t, "an event", func() bool {
		write(t, c.there("live/probe"), "")
		return strings.Contains(watching.stdout.String(), "probe")
	})
	write(t, c.home("live/second"), "")
	eventually(t, "the second pass", arrived("live/second"))
	if strings.Contains(syncing.stderr.String(), "hint:") {
		t.Error("the sync complains")
	}
}

func (c client) testTask(t *testing.T) {
	c.run(t, "task", "start", "BOX", "--label", "job", "-c", `echo ready; read -r word; echo "got $word"; exit 3`)
	following := c.start(t, "task", "output", "BOX", "job", "--all", "-f")
	following.stdout.await(t, "ready")
	c.host.Cut()
	input := c.start(t, "task", "input", "BOX", "job")
	send(t, input.stdin, "it\n")
	input.finish(t, 0)
	equal(t, following.stdout.await(t, `(?s).*got it\n`), "ready\ngot it\n")
	c.start(t, "task", "wait", "BOX", "job").finish(t, 3)
}

func (c client) testNetwork(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "page")
	}))
	defer server.Close()
	c.run(t, "fetch", "BOX", server.URL, "-o", `C:\page.html`)
	equal(t, read(t, c.Path("C:/page.html")), "page")

	for _, direction := range []string{"-L", "-R"} {
		j := c.start(t, "forward", "BOX", "--json", direction, "0:"+server.Listener.Addr().String())
		response, err := server.Client().Get("http://" + j.stdout.await(t, `127\.0\.0\.1:\d+`))
		check(t, err)
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		check(t, err)
		equal(t, string(body), "page")
	}
}

const workflow = `load("lib/words.star", "word")

def main(wf):
    said = wf.stage("say", lambda: wf.env.exec(["echo", word]).stdout)
    wf.local.write("said.txt", said)
    wf.copy(wf.local, "said.txt", wf.env, "said.txt")
    wf.log("waiting")
    if wf.receive("go") != "on":
        fail("not yet")
    return said
`

func (c client) testRun(t *testing.T) {
	write(t, c.home("flows/hello.star"), strings.ReplaceAll(workflow, "\n", "\r\n"))
	write(t, c.home("flows/lib/words.star"), `word = "hi"`)
	first := c.start(t, "run", `flows\hello.star`, "--env", "BOX", "--id", "one")
	first.stderr.await(t, "waiting")
	contains(t, c.start(t, "stop", "hello/one").finish(t, 3).stderr.String(), "unsupported on Windows")
	contains(t, c.start(t, "send", "hello/one", "a", "b").finish(t, 3).stderr.String(), "unsupported on Windows")
	c.run(t, "emit", "hello/one", "go", `"on"`)
	contains(t, first.finish(t, 0).stdout.String(), "hi")
	equal(t, read(t, c.there("said.txt")), "hi\n")
	contains(t, c.run(t, "runs"), "hello/one")
}

func (c client) testMCP(t *testing.T) {
	j := c.start(t, "mcp", "BOX")
	send(t, j.stdin, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",`+
		`"capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`+"\r\n")
	j.stdout.await(t, `"id":1`)
	send(t, j.stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"+
		`{"jsonrpc":"2.0","id":2,"method":"tools/call",`+
		`"params":{"name":"bash","arguments":{"command":"echo $((6*7))!"}}}`+"\n")
	j.stdout.await(t, "42!")
	j.finish(t, 0)
}

func (c client) testRefusals(t *testing.T) {
	write(t, c.home("empty.star"), "def main(wf):\n    pass\n")
	refused := func(c client, code int, args ...string) {
		t.Helper()
		said := c.start(t, args...).finish(t, code).stderr.String()
		contains(t, said, "unsupported")
		contains(t, said, "\nhint: ")
	}
	logins := c.host.Logins()
	refused(c, 255, "connect", "BOX")
	refused(c.with("AWF_PERSIST=1m"), 255, "exec", "BOX", "--", "true")
	refused(c, 1, "connections")
	refused(c, 1, "syncs")
	refused(c, 1, "sync", ".", "BOX:all", "--watch", "--detach")
	refused(c, 1, "run", "empty.star", "--detach")
	write(t, c.Path("C:/via.cmd"), "@echo off\r\n")
	said := c.start(t, "exec", "box", "--via", "C:/via.cmd", "--", "true").finish(t, 255).stderr.String()
	contains(t, said, "batch file")
	if c.host.Logins() != logins {
		t.Error("a refused command has logged in")
	}
}
