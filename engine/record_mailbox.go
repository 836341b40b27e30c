package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/awf/awf/engine/internal/jsonl"
	"github.com/awf/awf/engine/internal/nesting"
	"github.com/awf/awf/internal/disk"
)

const (
	mailboxFile    = "mailbox.jsonl"
	maxMailboxData = 256 << 10
	// mailboxPoll is how often Receive reads the mailbox if no [Port.Nudge] comes.
	mailboxPoll = time.Second
)

// A mailboxEntry is one line of a run's mailbox: an event that was emitted from outside.
type mailboxEntry struct {
	ID    string          `json:"id"`
	Time  time.Time       `json:"time"`
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value"`
}

// Emit puts an event in the run's mailbox, whether or not the run is live. It returns
// the event's id, a new one if id is empty. An id that the mailbox has seen before
// is dropped, and reported as repeated.
func (r *Record) Emit(name string, value json.RawMessage, id string) (_ string, repeated bool, err error) {
	value, err = asSaved(value, nil)
	if errors.Is(err, nesting.ErrTooDeep) {
		return "", false, &Refusal{Code: "too-large", Reason: err.Error()}
	}
	if err != nil {
		return "", false, err
	}
	if name == "" {
		return "", false, errors.New("an event needs a name")
	}
	if len(value)+len(name)+len(id) > maxMailboxData {
		reason := fmt.Sprintf("an event is at most %d KiB", maxMailboxData>>10)
		return "", false, &Refusal{Code: "too-large", Reason: reason}
	}
	entry := mailboxEntry{ID: cmp.Or(id, "e-"+randomName()), Time: time.Now().UTC(), Name: name, Value: value}

	entries := jsonl.Reader[mailboxEntry]{Path: filepath.Join(r.Path, mailboxFile)}
	lock, err := disk.OpenLockFile(entries.Path)
	if err != nil {
		return "", false, err
	}
	defer lock.Close()
	if err := disk.Lock(lock); err != nil {
		return "", false, err
	}

	err = entries.Each(func(earlier mailboxEntry) error {
		repeated = repeated || earlier.ID == entry.ID
		return nil
	})
	if err != nil || repeated {
		return entry.ID, repeated, err
	}
	log, err := entries.Append()
	if err != nil {
		return "", false, err
	}
	defer log.Close()
	return entry.ID, false, log.Write(entry, true)
}

// Receive returns the value of the mailbox's next event of that name, or nil if
// timeout, unless zero, passes first. An event is used up once the stage or item that
// took it is saved; any other is there again for the next attempt.
func (r *Run) Receive(ctx context.Context, name string, timeout time.Duration) (value json.RawMessage, err error) {
	limited, cancel := withOptionalTimeout(ctx, timeout)
	defer cancel()
	received := r.locate(ctx, Event{Type: EventReceived, Name: name})
	for {
		// The time and the nudges are read before the mailbox, so that an entry that comes between is not missed.
		expired := limited.Err() != nil
		var nudges int
		r.state.view(func() { nudges = r.state.nudges })

		if value, err := r.mailbox.take(received); value != nil || err != nil {
			return value, err
		}
		if expired {
			return nil, context.Cause(ctx)
		}

		poll, cancel := context.WithTimeout(limited, mailboxPoll)
		_ = r.state.waitUntil(poll, func() bool { return r.state.nudges != nudges })
		cancel()
	}
}

// A mailbox reads a run's mailbox file for one attempt. It is safe for concurrent use.
type mailbox struct {
	journal *journal

	mu      sync.Mutex
	entries jsonl.Reader[mailboxEntry]
	unread  []mailboxEntry // what this attempt has read from the file and not taken
}

func newMailbox(j *journal) *mailbox {
	path := filepath.Join(j.record.Path, mailboxFile)
	return &mailbox{journal: j, entries: jsonl.Reader[mailboxEntry]{Path: path}}
}

// take finds the first available entry that has the name in received, logs that event for
// it, and returns its value. It returns nil if there is none.
func (m *mailbox) take(received Event) (json.RawMessage, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.entries.Each(func(entry mailboxEntry) error {
		m.unread = append(m.unread, entry)
		return nil
	})
	if err != nil {
		return nil, err
	}

	// Used-up entries stay in unread, since they become available if their stage is forgotten.
	var i int
	m.journal.read(func(h *history) {
		i = slices.IndexFunc(m.unread, func(e mailboxEntry) bool { return e.Name == received.Name && !h.usedUp(e.ID) })
	})
	if i < 0 {
		return nil, nil
	}

	entry := m.unread[i]
	received.ID = entry.ID
	if err := m.journal.commit(received); err != nil {
		return nil, err
	}
	m.unread = slices.Delete(m.unread, i, i+1)
	if len(entry.Value) == 0 {
		return json.RawMessage("null"), nil
	}
	return entry.Value, nil
}
