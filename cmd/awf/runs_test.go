//go:build unix

package main

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func TestLogsShowTheCallsOfAWorkflow(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	m.put(t, "note", "text")
	m.put(t, "w.star", `
def work(wf, name):
    wf.env.write(name, "private data")
    wf.env.exec("exit 3 # \x1b[2J", check=False)
    wf.copy(wf.local, "note", wf.env, "copy")
    wf.env.task("exit 4", label="job").wait()
    wf.agent("a", command='"$AWF_WFA" result "$AWF_CALL_ID" done').run("x")
    wf.env.remove("missing")

def main(wf):
    wf.env.exec("true")
    wf.each("all", ["one"], lambda name: work(wf, name))`)
	m.run(t).exits(1)

	log, _ := m.awf(t, "logs", "one", "--stage", "all/one").exits(0)
	log = regexp.MustCompile(`\([\d.]+m?s, `).ReplaceAllString(log, "(")
	at := "[all/one] " + m.target + ": "
	wantAll(t, log,
		at+"write one (ok)",
		at+`exec exit 3 # \x1b[2J (failed: exit code 3)`,
		at+"copy local:note to copy (ok: 1 copied, 0 unchanged, 0 deleted)",
		at+"task exit 4 (ok: id ",
		at+"wait job (failed: exit code 4)",
		at+"remove missing (failed: ")
	if strings.Contains(log, "exec true") || strings.Contains(log, "private data") {
		t.Errorf("the log shows too much:\n%s", log)
	}

	var run struct {
		Agents []struct {
			Target string
			Usage  struct{ Turns int }
		}
	}
	stdout, _ := m.awf(t, "runs", "one", "--json").exits(0)
	must(t, json.Unmarshal([]byte(stdout), &run))
	if len(run.Agents) != 1 || run.Agents[0].Target != m.target || run.Agents[0].Usage.Turns != 1 {
		t.Errorf("the agents are wrong in %s", stdout)
	}
	wantAll(t, stdout, `"kind":"item","name":"one","path":"all/one","parent":"all","state":"failed"`)
}

func TestLiveViewShowsItemsAndAgentsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	m.put(t, "w.star", `
WAIT = "until [ -e go ]; do sleep 0.05; done"

def work(wf, name):
    if name == "early":
        return
    if not wf.env.exists("again"):
        fail("not yet")
    if name == "plain":
        wf.env.exec(WAIT)
    else:
        wf.agent("coder", command=WAIT + '; "$AWF_WFA" result "$AWF_CALL_ID" done').run("x")

def main(wf):
    wf.each("all", ["early", "plain", "clever"], lambda name: work(wf, name),
            limit=2 if wf.env.exists("again") else 1)`)
	m.awf(t, "run", "w.star", "--id", "one").exits(1)
	m.put(t, "again", "")
	c := m.console(t, "run", "w.star", "--id", "one", "--continue")
	c.Await("] all | 1 done, of 3")
	c.Await("] plain | local: exec until [ -e go ]")
	c.Await("  coder: working")
	m.put(t, "go", "")
	c.Await("exit 0")
	if screen := c.Screen(); strings.Contains(screen, "s] ") || strings.Contains(screen, "coder: working\n") {
		t.Errorf("status lines are left:\n%s", screen)
	}
}
