package post

import "slices"

// Pending returns the open questions, oldest first. An empty from or to is anyone.
func (o *Office) Pending(from, to string) (open []*Message) {
	for _, q := range o.questions {
		if q.Ending == "" && (from == "" || q.From == from) && (to == "" || q.To == to) {
			open = append(open, q)
		}
	}
	return open
}

// Awaited returns an agent's open question, or nil.
func (o *Office) Awaited(key string) *Message {
	if open := o.Pending(key, ""); len(open) > 0 {
		return open[0]
	}
	return nil
}

// Debts returns the open questions that an agent has been shown.
func (o *Office) Debts(key string) []*Message {
	return slices.DeleteFunc(o.Pending("", key), func(q *Message) bool { return !q.Shown })
}

func (o *Office) waitsFor(key, other string) bool {
	for q := o.Awaited(key); q != nil; q = o.Awaited(q.To) {
		if q.To == other {
			return true
		}
	}
	return false
}

// Owed returns the question of asker's that an agent should answer.
func (o *Office) Owed(key, asker string) (*Message, error) {
	for _, q := range slices.Backward(o.questions) {
		if q.From != asker || q.To != key || !q.Shown {
			continue
		} else if q.Ending != Replied {
			return q, nil
		}
		break
	}
	return nil, refuse("none-owed", "you owe %s no reply", asker)
}

// Question returns the question that has this id, or nil.
func (o *Office) Question(id string) *Message {
	if i := slices.IndexFunc(o.questions, func(q *Message) bool { return q.ID == id }); i >= 0 {
		return o.questions[i]
	}
	return nil
}

// Reply answers a question. The first answer wins, and needs no route.
func (o *Office) Reply(q *Message, text, via string) (*Message, error) {
	switch {
	case q.Ending == Replied:
		return nil, refuse("expired", "question %s has been answered already, by %s", q.ID, q.Via)
	case q.Ending != "":
		return nil, refuse("expired", "question %s is no longer open: %s", q.ID, q.Ending)
	case len(text) > MaxText:
		return nil, errTooLarge
	}
	reply := &Message{From: q.To, To: q.From, Text: text, ReplyTo: q.ID, Via: via}
	if err := o.deliver(reply); err != nil {
		return nil, err
	}
	q.Answer, q.Via = text, via
	o.End(q, Replied)
	return reply, nil
}

// End ends a question, unless it has ended. An agent that still waits is told why.
func (o *Office) End(q *Message, how Ending) {
	if q.Ending != "" {
		return
	} else if how == Released && !q.Shown {
		how = Withdrawn
	}
	q.Ending = how
	o.parties[q.To].unread = slices.DeleteFunc(o.parties[q.To].unread, func(m *Message) bool { return m == q })
	if (how == TimedOut || how == Failed) && o.IsAgent(q.From) {
		o.parties[q.From].unread = append(o.parties[q.From].unread, q)
	}
	o.Ended(q)
}

// Remind is called when an agent has ended a turn. It returns the debts that it should
// be reminded of, and fails those that it has been reminded of before. An agent that
// awaits a reply of its own is left in peace: it may need that to pay.
func (o *Office) Remind(key string) (due []*Message) {
	if o.Awaited(key) != nil {
		return nil
	}
	for _, q := range o.Debts(key) {
		if q.Reminded {
			o.End(q, Failed)
		} else {
			q.Reminded, due = true, append(due, q)
		}
	}
	return due
}

// Leave is called when an agent's operation ends: it awaits nothing and can pay no
// debt. One that has stopped can read nothing more either, until it is revived.
func (o *Office) Leave(key string, stopped bool) {
	for _, q := range o.Pending(key, "") {
		o.End(q, Released)
	}
	for _, q := range o.Pending("", key) {
		if q.Shown || stopped {
			o.End(q, Failed)
		}
	}
	p := o.parties[key]
	p.stopped, p.unread = stopped, slices.DeleteFunc(p.unread, func(m *Message) bool { return m.From == key })
}

// Revive lets an agent that had stopped take messages again.
func (o *Office) Revive(key string) { o.parties[key].stopped = false }
