package runview

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
)

// fixture returns a run in testdata. The run "night" was killed twice, and "released" is from the first release.
func fixture(t *testing.T, id string) *engine.Record {
	t.Helper()
	record, err := engine.FindRecord("testdata", id)
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if strings.TrimSpace(got) != strings.TrimSpace(want) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// tables returns what awf runs prints below its heading.
func tables(record *engine.Record, width int) string {
	var page strings.Builder
	readDetails(record).print(&page, width)
	_, rest, _ := strings.Cut(page.String(), "\n\n")
	return rest
}

func TestTreeAndAgents(t *testing.T) {
	t.Parallel()
	const tree = `
STATE           TIME  STAGE
interrupted      24s  fix (1 of 3 done)
saved            11s    a
saved             9s      round 1
failed            3s    a/b\x1b[2J
failed            1s      round 1
                            ! box: the tests failed, for a reason that takes
                            ! more than a line to give
interrupted       3s    c
`
	wantText(t, tables(fixture(t, "night"), 80), tree+`
AGENT             HOST  TURNS  TIME  IN    OUT  COST
implementer-of-a  box   1      8s    1.2M  34k  $1.50
  session 0b9f6c1e-5a34-4c59-9d0e-7f1a2b3c4d5e`)

	_, wide, _ := strings.Cut(tables(fixture(t, "night"), 120), "\n\n")
	wantText(t, wide, `
AGENT             HOST  TURNS  TIME  IN    OUT  COST   SESSION
implementer-of-a  box   1      8s    1.2M  34k  $1.50  0b9f6c1e-5a34-4c59-9d0e-7f1a2b3c4d5e`)
}

func TestARunOfTheFirstReleaseIsShown(t *testing.T) {
	t.Parallel()
	d := readDetails(fixture(t, "released"))
	var got []string
	for _, n := range d.Tree {
		got = append(got, n.Path+" "+n.State)
	}
	want := []string{"plan saved", "each failed", "each/a saved", "each/b failed"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if len(d.Agents) != 1 || d.Agents[0].Target != "local" || d.Agents[0].Usage.Turns != 1 {
		t.Fatalf("the agents are %+v", d.Agents)
	}

	// That release logged a session only with a saved stage.
	agents := agentSummaries{"planner": d.Agents[0]}
	agents.apply(engine.Event{Type: engine.EventStageSaved, Sessions: map[string]engine.Session{"planner": {ID: "s1"}}})
	if got := agents["planner"].Session; got == nil || *got != "s1" {
		t.Errorf("the session is %v, want s1", got)
	}
}

func TestForgettingAnInnerStageReopensWhatIsAroundIt(t *testing.T) {
	t.Parallel()
	stages := newTree()
	for _, e := range []engine.Event{
		{Type: engine.EventStageStarted, Stage: "a"},
		{Type: engine.EventStageStarted, Stage: "a/b", Parent: "a"},
		{Type: engine.EventStageSaved, Stage: "a/b"},
		{Type: engine.EventStageSaved, Stage: "a"},
		{Type: engine.EventStagesForgotten, Stages: []string{"a/b", "unknown"}},
	} {
		stages.apply(e)
	}
	if a := stages.stages["a"]; a.State != stateReopened || len(a.children) != 0 || len(stages.stages) != 1 {
		t.Errorf("got %+v among %v", a, stages.stages)
	}
}

// printLog returns what awf logs prints, without its times.
func printLog(t *testing.T, l Log) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	call := &cli.Call{Streams: cli.Streams{Stdout: &out, Stderr: &errs}}
	if err := l.Print(t.Context(), call, fixture(t, "night")); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(out.String()) {
		if !strings.HasPrefix(line, continuation) {
			line = line[len(time.DateTime)+1:]
		}
		stdout += line
	}
	return stdout, errs.String()
}

func TestTranscript(t *testing.T) {
	t.Parallel()
	got, _ := printLog(t, Log{Agent: "implementer-of-a"})
	wantText(t, strings.ReplaceAll(got, "implementer-of-a: ", ""), `
prompt:
  | Fix a.
  | Be brief.
turn started
session 0b9f6c1e-5a34-4c59-9d0e-7f1a2b3c4d5e
uses Bash\a: go test ./...
gets:
  | ok
  | 2026-12-01 10:00:00 run completed\u202e
says: Done.
turn ended (turns: 1, 8s, tokens: 1200000 in, 34000 out, $1.50)
answered`)
}

func TestLogOfAPath(t *testing.T) {
	t.Parallel()
	// The item "a/b" is not within the item "a".
	got, _ := printLog(t, Log{Stage: "fix/a"})
	if !strings.Contains(got, "stage fix/a/round 1: saved") || strings.Contains(got, "a/b") {
		t.Errorf("the log of fix/a is:\n%s", got)
	}
	got, _ = printLog(t, Log{Stage: "fix/c/"})
	wantText(t, got, `
stage fix: "c" started
[fix/c] box: exec make \x1b[31m all (running)`)

	got, warning := printLog(t, Log{Stage: "fi"})
	if got != "" || !strings.Contains(warning, "awf runs w/night") {
		t.Errorf("got %q and the warning %q", got, warning)
	}
}

func TestTheLogNamesTargetsInPlaceOfScratchPaths(t *testing.T) {
	t.Parallel()
	for kind, want := range map[engine.EventType]string{
		engine.EventWorkerStarted: "box: connected",
		engine.EventWorkerEnded:   "box: nothing of an earlier connection is left running",
		engine.EventTasksStopped:  "box: none of the run's tasks without a key is left running",
		engine.EventAgentPlaced:   "fixer: runs on box",
		engine.EventAgentRemoved:  "",
		engine.EventTaskStarting:  "",
	} {
		e := engine.Event{Type: kind, Agent: "fixer", Name: "/tmp/a", Destination: &engine.Destination{Target: "box"}}
		wantText(t, logLine(e, new(node)), want)
	}
}

func TestLiveLines(t *testing.T) {
	t.Parallel()
	content, err := os.ReadFile(filepath.Join(fixture(t, "night").Path, "events.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	a := newActivity()
	seen := map[engine.EventType]string{}
	var e engine.Event
	for line := range strings.Lines(string(content)) {
		e = engine.Event{}
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		a.apply(e)
		seen[e.Type] = strings.Join(a.lines(e.Time, 10), "\n")
	}
	wantText(t, seen[engine.EventAgentSaid], `
[9s] fix | 0 done, of 3
  [8s] a/round 1
    implementer-of-a: Done.`)
	wantText(t, seen[engine.EventCallRunning], "[8s] fix | 1 done, of 3\n  [3s] c | box: exec make \x1b[31m all")

	question := &engine.Message{ID: "2.1", From: "workflow", To: "human", Question: true}
	a.apply(engine.Event{Type: engine.EventMessage, Stage: "fix", Item: `"c"`, Message: question})
	wantText(t, a.lines(e.Time, 10)[1], "[3s] c | asks human")
	a.apply(engine.Event{Type: engine.EventQuestionEnded, ID: "2.1"})
	wantText(t, a.lines(e.Time, 10)[1], "[3s] c")

	for _, key := range []string{"x", "y", "z"} {
		a.apply(engine.Event{Type: engine.EventOperationStarted, Agent: key})
	}
	wantText(t, strings.Join(a.lines(e.Time, 3), "\n"), "[8s] fix | 1 done, of 3\n  x: starting\n  and 3 more")
}
