package engine

import (
	"fmt"
	"strings"
	"testing"
)

func TestAWarningAboutTheLoginShellIsLogged(t *testing.T) {
	var run *fakeRun
	runOnFakeClock(t, func(r *fakeRun) {
		run = r
		agent := r.agent("a", nil, func(turn *fakeTurn) {
			fmt.Fprint(turn.stderr, "awf: warning: no variables\n")
			fmt.Fprint(turn.stderr, "from the harness\n")
			fmt.Fprint(turn.stderr, "awf: warning: also from the harness\n")
			turn.wfa(resultRequest("done"), "")
		})
		r.wantOutcome(agent, 0, OutcomeAnswered, 0)
	})
	if logged := run.logged; len(logged) != 1 || !strings.HasSuffix(logged[0], ": no variables") {
		t.Errorf("the log has %q", logged)
	}
}
