package runview

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
)

// Letter is a message to a participant, as awf inbox prints it.
type Letter struct {
	Run  string    `json:"run"`
	Time time.Time `json:"time"`
	engine.Message
	// State is a question's: "open", or how it ended.
	State  string `json:"state,omitempty"`
	Answer string `json:"answer,omitempty"`
}

// Inbox reads a run's letters from its log: those after the id after, unless that
// is empty, and if asked only the open questions.
func Inbox(ctx context.Context, record *engine.Record, after string, onlyOpen bool) (letters []Letter, err error) {
	var fromAttempt, fromCount int
	if _, err := fmt.Sscanf(after, "%d.%d", &fromAttempt, &fromCount); err != nil && after != "" {
		return nil, fmt.Errorf("%q is not a message's id, such as 1.2", after)
	}
	release := func() {
		for i := range letters {
			if letters[i].State == "open" {
				letters[i].State = "released"
			}
		}
	}
	err = record.Events(ctx, false, func(e engine.Event) error {
		switch {
		case e.Type == engine.EventAttemptStarted:
			release()
		case e.Type == engine.EventMessage && e.Message != nil && e.Message.Outside:
			var attempt, count int
			_, _ = fmt.Sscanf(e.Message.ID, "%d.%d", &attempt, &count) // the engine wrote it
			if attempt > fromAttempt || attempt == fromAttempt && count > fromCount {
				letters = append(letters, Letter{record.Name(), e.Time, *e.Message, map[bool]string{true: "open"}[e.Message.Question], ""})
			}
		case e.Type == engine.EventQuestionEnded:
			if i := slices.IndexFunc(letters, func(l Letter) bool { return l.ID == e.ID }); i >= 0 {
				letters[i].State, letters[i].Answer = e.Outcome, e.Text
			}
		}
		return nil
	})
	if !record.Live() {
		release()
	}
	return slices.DeleteFunc(letters, func(l Letter) bool { return onlyOpen && l.State != "open" }), err
}

func (l Letter) String() string {
	line, _ := Describe(engine.Event{Type: engine.EventMessage, Message: &l.Message})
	if l.State != "" {
		line = "(" + l.State + ") " + line
	}
	return l.Run + " " + line
}

func PrintLetters(call *cli.Call, letters []Letter, asJSON bool) (err error) {
	for i := 0; i < len(letters) && err == nil; i++ {
		if asJSON {
			err = call.PrintJSON(letters[i])
		} else {
			_, err = fmt.Fprintln(call.Stdout, letters[i])
		}
	}
	return err
}
