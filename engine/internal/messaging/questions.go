package messaging

import "slices"

// Ending says how a question ended.
type Ending string

// The endings of a question.
const (
	Replied   Ending = "replied"
	TimedOut  Ending = "timed-out"
	Failed    Ending = "failed"    // the recipient did not reply, and no longer can
	Released  Ending = "released"  // the asker stopped waiting
	Withdrawn Ending = "withdrawn" // the asker stopped waiting before the question was shown
)

// Anyone matches every sender or recipient in [Router.OpenQuestions].
const Anyone = ""

// OpenQuestions returns the open questions from one member to another, oldest first.
func (r *Router) OpenQuestions(from, to string) []*Message {
	var open []*Message
	for _, q := range r.questions {
		if q.Ending == "" && (from == Anyone || q.From == from) && (to == Anyone || q.To == to) {
			open = append(open, q)
		}
	}
	return open
}

// Awaited returns the open question that an agent has asked, or nil. It has at most one.
func (r *Router) Awaited(key string) *Message {
	if open := r.OpenQuestions(key, Anyone); len(open) > 0 {
		return open[0]
	}
	return nil
}

// Unanswered returns the open questions that an agent has been shown, and must reply to.
func (r *Router) Unanswered(key string) []*Message {
	return slices.DeleteFunc(r.OpenQuestions(Anyone, key), func(q *Message) bool { return !q.shown })
}

// waitsFor reports whether key awaits a reply from other, directly or through other agents.
func (r *Router) waitsFor(key, other string) bool {
	for q := r.Awaited(key); q != nil; q = r.Awaited(q.To) {
		if q.To == other {
			return true
		}
	}
	return false
}

// QuestionToAnswer returns the latest question from asker that an agent has been shown,
// unless the agent has replied to it. The question may have ended in another way, which
// [Router.Reply] then reports.
func (r *Router) QuestionToAnswer(key, asker string) (*Message, error) {
	for _, q := range slices.Backward(r.questions) {
		if q.From != asker || q.To != key || !q.shown {
			continue
		}
		if q.Ending == Replied {
			break
		}
		return q, nil
	}
	return nil, refuse("none-owed", "you owe %s no reply", asker)
}

// Question returns the question that has this id, or nil.
func (r *Router) Question(id string) *Message {
	if i := slices.IndexFunc(r.questions, func(q *Message) bool { return q.ID == id }); i >= 0 {
		return r.questions[i]
	}
	return nil
}

// Reply answers a question, and returns the reply. The first answer wins. A reply needs
// no route.
func (r *Router) Reply(q *Message, text, via string) (*Message, error) {
	switch {
	case q.Ending == Replied:
		return nil, refuse("expired", "question %s has been answered already, by %s", q.ID, q.Via)
	case q.Ending != "":
		return nil, refuse("expired", "question %s is no longer open: %s", q.ID, q.Ending)
	case len(text) > maxText:
		return nil, errTooLarge
	}

	reply := &Message{From: q.To, To: q.From, Text: text, ReplyTo: q.ID, Via: via, Origin: q.Origin}
	if err := r.deliver(reply); err != nil {
		return nil, err
	}
	q.Answer = text
	q.Via = via
	r.End(q, Replied)
	return reply, nil
}

// End ends a question, unless it has ended already. If the asker is an agent that still
// waits, the question joins its unread messages, so that it learns why no reply came.
func (r *Router) End(q *Message, how Ending) {
	if q.Ending != "" {
		return
	}
	if how == Released && !q.shown {
		how = Withdrawn
	}
	q.Ending = how

	recipient := r.members[q.To]
	recipient.unread = slices.DeleteFunc(recipient.unread, func(m *Message) bool { return m == q })
	if (how == TimedOut || how == Failed) && r.IsAgent(q.From) {
		asker := r.members[q.From]
		asker.unread = append(asker.unread, q)
	}
	r.Ended(q)
}

// EndTurn is called when an agent has ended a turn. It reports whether the agent should
// be reminded of an unanswered question, and fails those that it was reminded of before.
// An agent that awaits a reply is exempt, because it may need that reply in order to answer.
func (r *Router) EndTurn(key string) (remind bool) {
	if r.Awaited(key) != nil {
		return false
	}
	for _, q := range r.Unanswered(key) {
		if q.reminded {
			r.End(q, Failed)
			continue
		}
		q.reminded = true
		remind = true
	}
	return remind
}

// EndOperation is called when an agent's operation ends. It releases the agent's own
// question, and fails the questions that the agent has been shown. If stopped is set, it
// also fails those not yet shown, and the agent takes no messages until [Router.Resume].
func (r *Router) EndOperation(key string, stopped bool) {
	for _, q := range r.OpenQuestions(key, Anyone) {
		r.End(q, Released)
	}
	for _, q := range r.OpenQuestions(Anyone, key) {
		if q.shown || stopped {
			r.End(q, Failed)
		}
	}

	agent := r.members[key]
	agent.stopped = stopped
	agent.unread = slices.DeleteFunc(agent.unread, func(m *Message) bool { return m.From == key })
}

// Resume lets an agent that had stopped take messages again.
func (r *Router) Resume(key string) { r.members[key].stopped = false }
