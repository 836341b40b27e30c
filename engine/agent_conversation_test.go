package engine

import (
	"testing"
	"time"
)

func TestConversation(t *testing.T) {
	type exchange struct {
		turn afterTurn
		want nextStep
	}
	wait := waitRequest{duration: time.Minute, reason: "CI"}
	var (
		silence  = afterTurn{}
		finished = nextStep{action: finish}
		reminder = nextStep{action: turnNow, note: resultReminder}
		resume   = nextStep{action: waitThenTurn, limit: time.Minute, note: "You were waiting for: CI\nCarry on."}
	)
	for _, c := range []struct {
		name         string
		messagesOnly bool
		exchanges    []exchange
	}{
		{name: "an answer outranks all else", exchanges: []exchange{
			{turn: afterTurn{answered: true, hasMessages: true, awaitsReply: true, wait: wait}, want: finished},
		}},
		{name: "silence gets one reminder, even with a wait in between", exchanges: []exchange{
			{turn: silence, want: reminder},
			{turn: afterTurn{wait: wait}, want: resume},
			{turn: silence, want: finished},
		}},
		{name: "messages outrank waiting, and do not use up the reminder", exchanges: []exchange{
			{turn: afterTurn{hasMessages: true, awaitsReply: true, wait: wait}, want: nextStep{action: turnNow}},
			{turn: silence, want: reminder},
		}},
		{name: "a reply is awaited without a limit", exchanges: []exchange{
			{turn: afterTurn{awaitsReply: true, wait: wait}, want: nextStep{action: waitThenTurn}},
		}},
		{name: "an operation for messages needs no result", messagesOnly: true, exchanges: []exchange{
			{turn: afterTurn{hasMessages: true}, want: nextStep{action: turnNow}},
			{turn: silence, want: finished},
		}},
	} {
		conversation := conversation{messagesOnly: c.messagesOnly}
		for i, e := range c.exchanges {
			if got := conversation.next(e.turn); got != e.want {
				t.Errorf("%s: after turn %d got %+v; want %+v", c.name, i+1, got, e.want)
			}
		}
	}
}
