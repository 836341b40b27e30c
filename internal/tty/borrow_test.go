package tty

import (
	"strings"
	"testing"
)

func TestTheUserIsPausedWhileAnyPromptHasTheTerminal(t *testing.T) {
	var steps []string
	note := func(step string) { steps = append(steps, step) }

	first := Borrow()
	leave := Occupy(func() func() {
		note("pause")
		return func() { note("resume") }
	})
	second := Borrow()
	first()
	note("one-left")
	second()

	last := Borrow()
	leave()
	last()
	if got := strings.Join(steps, " "); got != "pause one-left resume pause" {
		t.Errorf("the steps were: %s", got)
	}
}
