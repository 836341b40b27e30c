package fleet

import (
	"io"
	"strings"
	"testing"

	"github.com/awf/awf/internal/tty"
)

func TestOutputAndProgressWaitForAPrompt(t *testing.T) {
	var screen strings.Builder
	output := &sharedOutput{ctx: t.Context(), onFailure: func(err error) { t.Error(err) }}
	counts := &progress{total: 2}
	counts.show(sharedStream{sharedOutput: output, to: &screen})
	defer counts.close()
	stdout := sharedStream{sharedOutput: output, to: aboveProgress{progress: counts, to: &screen}}
	write := func(text string) {
		if _, err := io.WriteString(stdout, text); err != nil {
			t.Fatal(err)
		}
	}

	giveBack := tty.Borrow()
	screen.Reset()
	counts.started()
	write("one\n")
	write("two\n")
	if screen.Len() > 0 {
		t.Errorf("written into the prompt: %q", screen.String())
	}
	giveBack()
	want := eraseBelow + "one\ntwo\n" + enterRowBelow + "0 of 2 done, 1 under way, 0 failed" + leaveRowBelow
	if screen.String() != want {
		t.Errorf("after the prompt: %q, want %q", screen.String(), want)
	}

	giveBack = tty.Borrow()
	defer giveBack()
	screen.Reset()
	flood := strings.Repeat("x", maxPostponed)
	write("three\n")
	write(flood)
	if screen.String() != eraseBelow+"three\n"+flood {
		t.Errorf("a flood was not passed on in order: %.40q", screen.String())
	}
}
