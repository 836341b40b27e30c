//go:build unix

package main

import (
	"encoding/json"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// The implementer writes its task and the number of its operation into a file. In the second round
// of the task "slow" it waits until the test lets it go on. The reviewer approves that round,
// the first of "easy", and whatever follows the owner's advice.
const (
	overnightImplementer = `implementer-*=prompt=$(cat)
		task=$(echo "$prompt" | head -n 1)
		echo "$task $AWF_OPERATION" >work
		echo "$prompt" | grep '^The owner advises' >>work
		if [ "$task $AWF_OPERATION" = "slow 2" ] && ! [ -e ../go ]; then echo $$ >../waiting; exec sleep 600; fi
		"$AWF_WFA" result "$AWF_CALL_ID" "$(cat work)"`
	overnightReviewer = `reviewer-*=ok=false
		grep -q -e '^+easy' -e '^+slow 2' -e '^+The owner' && ok=true
		"$AWF_WFA" result "$AWF_CALL_ID" --approved $ok --comments 'not yet'`
)

func TestOvernightExample(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "git")
	source, err := os.ReadFile(example(t, "overnight.star"))
	must(t, err)
	eachHost(t, func(t *testing.T, host *machine) {
		// The first task's branch is there already, with a commit of its own.
		host.script(t, `set -e; git init -q app; cd app
			commit() { git -c user.name=t -c user.email=t@t.invalid commit -q --allow-empty -m "$1"; }
			commit start; git checkout -q -b night-1; commit earlier; git checkout -q -`).exits(0)
		m := laptop(t, host)
		m.put(t, "overnight.star", string(source))
		m.put(t, "w.star", `load("overnight.star", overnight = "main")
def main(wf):
    wf.local.exec("echo $PPID >engine.pid")
    return overnight(wf)`)
		m.awf(t, "run", "w.star", "--on", m.target, "--id", "night",
			"--agent", overnightImplementer, "--agent", overnightReviewer,
			"--", "local", "app", "easy", "slow", "hard").exits(0)
		host.host.Cut()

		question, _ := m.awf(t, "inbox", "night", "--open", "--wait", "1m").exits(0)
		wantAll(t, question, `"hard" is still not approved: not yet`)
		m.awf(t, "reply", "night", "workflow", "try harder").exits(0)
		waiting := host.number(t, "waiting")
		engine := host.number(t, "engine.pid")
		must(t, syscall.Kill(engine, syscall.SIGKILL))
		awaitGone(t, engine)
		awaitGone(t, waiting)

		host.put(t, "go", "")
		m.awf(t, "run", "w.star", "--continue").exits(0)
		log, _ := m.awf(t, "logs", "night", "-f", "--json").exits(0)
		saved, _ := wantNothingTwice(t, decodeEvents(t, log))
		if !saved["tasks/2/round 2/implement"] || !saved["tasks/3/advice 3"] {
			t.Errorf("these are saved: %v", saved)
		}

		type result struct {
			Worktree, Summary string
			Rounds            int
			Approved          bool
		}
		var value struct{ Tasks []result }
		run := listedRuns(t, m)["w/night"]
		must(t, json.Unmarshal(run.Value, &value))
		want := []result{
			{host.dir + "/app-night-1", "easy 1", 1, true},
			{host.dir + "/app-night-2", "slow 2", 2, true},
			{host.dir + "/app-night-3", "hard 4\nThe owner advises: try harder", 4, true},
		}
		if !slices.Equal(value.Tasks, want) || run.Attempts != 2 {
			t.Errorf("got %s after %d attempts", run.Value, run.Attempts)
		}
		subject, _ := host.script(t, "git -C app log -1 --format=%s night-1").exits(0)
		wantAll(t, subject, "earlier")
	})
}
