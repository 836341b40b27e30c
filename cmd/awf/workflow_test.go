//go:build unix

package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/awf/awf/internal/testkit/testhost"
)

// put writes a file, which may be run, into the machine's directory.
func (m *machine) put(t *testing.T, name, content string) {
	path := filepath.Join(m.dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o700))
}

// line waits for a command to write a line into a file.
func (m *machine) line(t *testing.T, name string) (line string) {
	t.Helper()
	eventually(t, name+" is written", func() (whole bool) {
		content, _ := os.ReadFile(filepath.Join(m.dir, name))
		line, whole = strings.CutSuffix(string(content), "\n")
		return whole
	})
	return line
}

func (m *machine) run(t *testing.T, flags ...string) *process {
	return m.awf(t, append([]string{"run", "w.star", "--id", "one", "--env", m.target}, flags...)...)
}

func TestKilledRunContinues(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		m.put(t, "w.star", `
def main(wf):
    job = wf.env.task("echo ran >>job; cat", key="job")
    def work(n):
        wf.sleep("5ms")
        return n
    total = 0
    for s in range(4):
        total += wf.stage("s%d" % s, lambda: work(s))
        total += len(wf.each("e%d" % s, range(5), work, limit=2))
    if wf.local.exists("finish"):
        job.input(eof=True)
    return [total, job.wait().outcome]`)
		random := rand.New(rand.NewPCG(3, 4))
		for attempt := range 8 {
			p := m.run(t, "--continue="+fmt.Sprint(attempt > 0))
			// The run is killed after a few lines of new work, or once no work is left.
			lines := p.startWithProgress()
			n := 2 + random.IntN(6)
			for n > 0 && lines.Scan() && lines.Text() != "stage e3: reused" {
				if !strings.HasSuffix(lines.Text(), "reused") {
					n--
				}
				if lines.Text() == "stage e3: saved" {
					break
				}
			}
			if attempt == 0 {
				_, stderr := m.run(t, "--continue").exits(2)
				wantAll(t, stderr, "is in progress")
			}
			time.Sleep(time.Duration(random.IntN(4000)) * time.Microsecond) // to fall between two events
			p.signal(syscall.SIGKILL)
			p.exits(-1)
		}
		list, _ := m.awf(t, "runs").exits(0)
		wantAll(t, list, "interrupted")
		log, err := os.OpenFile(m.dir+"/.awf/runs/w/one/events.jsonl", os.O_WRONLY|os.O_APPEND, 0)
		must(t, err)
		fmt.Fprint(log, `{"type":"stage-sa`)
		log.Close()

		m.put(t, "finish", "")
		stdout, _ := m.run(t, "--continue").exits(0)
		events, _ := m.awf(t, "logs", "one").exits(0)
		saves := strings.Count(events, " saved\n")
		if stdout != `[26,"succeeded"]`+"\n" || saves != 8+20 || m.line(t, "job") != "ran" {
			t.Errorf("got %s after %d saves, and the task %q", stdout, saves, m.line(t, "job"))
		}
	})
}

const lingeringAgent = `
def main(wf):
    wf.env.task("echo $$ >task; exec sleep 600")
    while not wf.env.exists("task"):
        wf.sleep("5ms")
    wf.agent("a", command='sleep 600 & echo $! >child; echo "$AWF_WFA" >launcher; ' + wf.args[0]).run("x")
    if wf.args[1] == "fail":
        fail("on purpose")`

func TestNothingIsLeftHoweverARunEnds(t *testing.T) {
	t.Parallel()
	const answers = `"$AWF_WFA" result "$AWF_CALL_ID" done`
	for name, c := range map[string]struct {
		args   []string
		signal syscall.Signal
		code   int
	}{
		"success":   {args: []string{"--", answers, ""}},
		"failure":   {args: []string{"--", answers, "fail"}, code: 1},
		"timeout":   {args: []string{"--timeout", "8s", "--", "wait", ""}, code: 1},
		"interrupt": {args: []string{"--", "wait", ""}, signal: syscall.SIGINT, code: 130},
		"kill":      {args: []string{"--", "wait", ""}, signal: syscall.SIGKILL, code: -1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "timeout" {
				testhost.SkipIfShort(t, "it waits for a timeout")
			}
			eachMachine(t, func(t *testing.T, m *machine) {
				m.put(t, "w.star", lingeringAgent)
				p := m.run(t, c.args...).start()
				agentDir := filepath.Dir(filepath.Dir(m.line(t, "launcher")))
				if c.signal != 0 {
					p.signal(c.signal)
				}
				_, stderr := p.exits(c.code)
				if c.code > 0 {
					wantAll(t, stderr, "go on with: awf run w.star --id one --continue")
				}
				awaitGone(t, m.number(t, "child"))
				if c.signal == syscall.SIGKILL {
					m.put(t, "w.star", "def main(wf): pass")
					m.run(t, "--continue").exits(0)
				}
				awaitGone(t, m.number(t, "task"))
				if _, err := os.Lstat(agentDir); err == nil {
					t.Errorf("%s is left", agentDir)
				}
			})
		})
	}
}

func TestBadRequestsDoNotStopARun(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		m.put(t, "w.star", `
def main(wf):
    return wf.agent("a", command='''sed -n 's/.* helper:wfa \\([^ ]*\\) .*/\\1/p' "$AWF_WFA" >socket
        until [ -e go ] && "$AWF_WFA" result "$AWF_CALL_ID" fine; do sleep 0.02; done''').run("x").value`)
		p := m.run(t).start()
		dial := func() net.Conn {
			conn, err := net.Dial("unix", m.line(t, "socket"))
			must(t, err)
			t.Cleanup(func() { conn.Close() })
			return conn
		}
		ask := func(request string) string {
			conn := dial()
			go fmt.Fprintln(conn, request) // the refusal may come first
			answer, _ := bufio.NewReader(conn).ReadString('\n')
			return answer
		}
		for request, code := range map[string]string{
			"junk": "invalid-request", `{"v":2,"command":[]}`: "unsupported-version",
			`{"v":1,"command":"dance"}`: "unsupported-command",
			strings.Repeat("x", 3<<20):  "request-too-large",
		} {
			wantAll(t, ask(request), `"code":"`+code+`"`)
		}
		var idle []net.Conn
		for range 64 {
			idle = append(idle, dial())
		}
		wantAll(t, ask(`{"v":1}`), "internal-error", "too many connections")
		idle[0].Close()
		m.put(t, "go", "")
		if stdout, _ := p.exits(0); stdout != "\"fine\"\n" {
			t.Errorf("got %s", stdout)
		}
	})
}

func example(t *testing.T, name string) string {
	path, err := filepath.Abs("../../examples/" + name)
	must(t, err)
	return path
}

func TestBuildExample(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		m.put(t, "project/build", "echo built >out")
		p := m.awf(t, "run", example(t, "build.star"), "--env", m.target, "-C", m.dir, "--", "sh build",
			"cat out; ls -A")
		p.Dir += "/project"
		stdout, _ := p.exits(0)
		wantAll(t, stdout, `"cat out; ls -A":["built","build","out"]`)
	})
}

func TestDeployExample(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	here := localMachine(t)
	here.env = m.env
	health := httptest.NewServer(http.FileServer(http.Dir(m.dir + "/app/current")))
	defer health.Close()
	deploy := func(id string) *process {
		return here.awf(t, "run", example(t, "deploy.star"), "--id", id, "--", m.target+",local", "release",
			health.URL+"/healthy")
	}
	here.put(t, "release/restart", "#!/bin/sh\ntouch healthy")
	good := deploy("good")
	here.command(t, "sh", "-c", strings.Replace(nextHint(t, good.startWithProgress()), "…", "yes", 1)).exits(0)
	stdout, _ := good.exits(0)
	wantAll(t, stdout, `"hosts":["`+m.target+`","local"]`)

	here.put(t, "release/restart", "#!/bin/sh\ntrue")
	_, stderr := deploy("bad").exits(1)
	wantAll(t, stderr, "answers 404; back on releases/good")
	for _, dir := range []string{m.dir, here.dir} {
		if live, _ := os.Readlink(dir + "/app/current"); live != "releases/good" {
			t.Errorf("%s runs %s", dir, live)
		}
	}
}

func TestDeployExampleReportsBothAFailureAndItsFailedRollback(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	health := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer health.Close()
	deploy := func(id string) *process {
		return m.awf(t, "run", example(t, "deploy.star"), "--id", id, "--", "local", "release", health.URL)
	}
	m.put(t, "release/restart", "#!/bin/sh\ntrue")
	deploy("old").exits(0) // With one host, there is nothing to approve.

	m.put(t, "app/releases/old/restart", "#!/bin/sh\nexit 7")
	m.put(t, "release/restart", "#!/bin/sh\nexit 6")
	_, stderr := deploy("new").exits(1)
	wantAll(t, stderr, "exited with code 6", "the rollback to releases/old failed too", "exited with code 7")
}

func TestReviewExample(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "git")
	eachMachine(t, func(t *testing.T, m *machine) {
		m.script(t, "git init -q app && "+
			"git -C app -c user.name=t -c user.email=t@t.invalid commit -q --allow-empty -m start").exits(0)
		stdout, _ := m.awf(t, "run", example(t, "review.star"), "--env", m.target, "-C", "app",
			"--agent", `implementer=if grep -q 'say please'; then echo please >f; else echo now >f; fi; `+
				`$AWF_WFA tool tests </dev/null | $AWF_WFA result $AWF_CALL_ID`,
			"--agent", `reviewer=ok=false; grep -q '^+please' && ok=true; `+
				`$AWF_WFA result $AWF_CALL_ID --approved $ok --comments 'say please'`,
			"--", "Write f", "cat f").exits(0)
		wantAll(t, stdout, `{"rounds":2,"summary":"exit code 0\nplease"}`)
	})
}

func TestProgressOnATerminal(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star",
		"def main(wf):\n wf.log('\\x1b[2Jescaped')\n wf.each('slow', [1, 2], lambda n: wf.sleep('%dh' % (n - 1)))")
	c := m.console(t, "run", "w.star")
	c.Await(`\x1b[2Jescaped`)
	c.Await("] slow | 1 done, of 2")
	m.signalAwf(t, syscall.SIGTERM)
	c.Await("go on with")
	c.ends(143)
}

func (m *machine) signalAwf(t *testing.T, sig syscall.Signal) {
	must(t, syscall.Kill(m.number(t, "awf.pid"), sig))
}
