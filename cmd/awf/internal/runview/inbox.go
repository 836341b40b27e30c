package runview

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
)

const (
	// pollInterval is how often an [Inbox] that waits reads the runs again.
	pollInterval = 100 * time.Millisecond
	// hostPollInterval is how often it asks other machines again.
	hostPollInterval = time.Second
)

// The states of a question that has no recorded outcome.
const (
	stateOpen     = "open"
	stateReleased = "released" // The attempt that asked it is over.
)

// Inbox selects among the messages that runs have sent to their participants.
type Inbox struct {
	Root string
	// Run names the one run to read. If it is nil, all runs under Root are read.
	Run *string
	// After, unless empty, is the id of the last message to leave out.
	After string
	// OnlyOpen selects only the questions that await a reply.
	OnlyOpen bool
	// Wait is how long to wait for a message if there is none.
	Wait time.Duration
	JSON bool
	// Elsewhere, unless nil, returns the messages of the runs on other machines, by run.
	Elsewhere func(context.Context) map[string][]InboxMessage
}

// InboxMessage is a message to a participant, as awf inbox prints it.
type InboxMessage struct {
	Run  string    `json:"run"`
	Time time.Time `json:"time"`
	engine.Message
	// State is empty unless the message is a question. Then it is "open", or how the
	// question ended.
	State  string `json:"state,omitempty"`
	Answer string `json:"answer,omitempty"`
}

func (m InboxMessage) String() string {
	line, _ := describeEvent(engine.Event{Type: engine.EventMessage, Message: &m.Message})
	if m.State != "" {
		line = "(" + m.State + ") " + line
	}
	return m.Run + " " + line
}

// Print prints the selected messages, oldest first within each run.
func (in Inbox) Print(ctx context.Context, call *cli.Call) error {
	messages, err := in.wait(ctx)
	if err != nil {
		return err
	}
	for _, message := range messages {
		if in.JSON {
			err = call.PrintJSON(message)
		} else {
			_, err = fmt.Fprintln(call.Stdout, message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// wait polls until there is a message, the one run has ended, or the time is up.
func (in Inbox) wait(ctx context.Context) ([]InboxMessage, error) {
	deadline := time.Now().Add(in.Wait)
	var elsewhere map[string][]InboxMessage
	var asked time.Time
	for ctx.Err() == nil {
		if in.Elsewhere != nil && time.Since(asked) >= hostPollInterval {
			elsewhere = in.Elsewhere(ctx)
			asked = time.Now()
		}
		messages, ended, err := in.poll(ctx, elsewhere)
		if err != nil {
			return nil, err
		}
		if len(messages) > 0 || ended || !time.Now().Before(deadline) {
			return messages, nil
		}
		time.Sleep(pollInterval)
	}
	return nil, ctx.Err()
}

// poll reads the messages once. If Run is set, ended reports that no more can come.
func (in Inbox) poll(
	ctx context.Context, elsewhere map[string][]InboxMessage,
) (messages []InboxMessage, ended bool, err error) {
	if in.Run != nil {
		record, err := engine.FindRecord(in.Root, *in.Run)
		if err != nil {
			return nil, false, lookupFailure(err)
		}
		// This is asked before reading, or a run's last message could be missed.
		ended = !record.Live()
		messages, err = in.read(ctx, record)
		return messages, ended, err
	}

	records, err := engine.Records(in.Root)
	if err != nil {
		return nil, false, lookupFailure(err)
	}
	for _, record := range records {
		if _, shared := elsewhere[record.Name()]; shared { // Its host has this directory too.
			continue
		}
		more, _ := in.read(ctx, record) // One damaged run must not hide the others' messages.
		messages = append(messages, more...)
	}
	for _, run := range slices.Sorted(maps.Keys(elsewhere)) {
		messages = append(messages, in.selected(elsewhere[run])...)
	}
	return messages, false, nil
}

// lookupFailure gives a run that does not exist its exit code.
func lookupFailure(err error) error {
	if envs.KindOf(err) == envs.ErrNotFound {
		return cli.Exit(cli.ExitRunUnreachable, err)
	}
	return err
}

// read returns the selected messages in one run's log. If the log is damaged, it returns
// those before the damage along with the error.
func (in Inbox) read(ctx context.Context, record *engine.Record) ([]InboxMessage, error) {
	after, err := parseMessageID(in.After)
	if err != nil && in.After != "" {
		return nil, fmt.Errorf("%q is not a message's id, such as 1.2", in.After)
	}

	var messages []InboxMessage
	err = record.Events(ctx, false, func(e engine.Event) error {
		switch {
		case e.Type == engine.EventAttemptStarted:
			releaseQuestions(messages)
		case e.Type == engine.EventMessage && e.Message != nil && e.Message.Outside:
			id, _ := parseMessageID(e.Message.ID) // The engine writes only valid ids.
			if !id.follows(after) {
				return nil
			}
			message := InboxMessage{Run: record.Name(), Time: e.Time, Message: *e.Message}
			if message.Question {
				message.State = stateOpen
			}
			messages = append(messages, message)
		case e.Type == engine.EventQuestionEnded:
			if i := slices.IndexFunc(messages, func(m InboxMessage) bool { return m.ID == e.ID }); i >= 0 {
				messages[i].State = e.Outcome
				messages[i].Answer = e.Text
			}
		}
		return nil
	})

	if !record.Live() {
		releaseQuestions(messages)
	}
	return in.selected(messages), err
}

// selected returns the messages that OnlyOpen leaves.
func (in Inbox) selected(messages []InboxMessage) []InboxMessage {
	leftOut := func(m InboxMessage) bool { return in.OnlyOpen && m.State != stateOpen }
	return slices.DeleteFunc(slices.Clone(messages), leftOut)
}

// releaseQuestions marks the open questions as ones that nobody waits on any more.
func releaseQuestions(messages []InboxMessage) {
	for i := range messages {
		if messages[i].State == stateOpen {
			messages[i].State = stateReleased
		}
	}
}

// A messageID is written ATTEMPT.NUMBER. Each attempt numbers its messages anew.
type messageID struct{ attempt, number int }

func parseMessageID(s string) (messageID, error) {
	var id messageID
	_, err := fmt.Sscanf(s, "%d.%d", &id.attempt, &id.number)
	return id, err
}

func (id messageID) follows(other messageID) bool {
	if id.attempt != other.attempt {
		return id.attempt > other.attempt
	}
	return id.number > other.number
}
