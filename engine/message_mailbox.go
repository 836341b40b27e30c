package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/awf/awf/engine/internal/jsonl"
	"github.com/awf/awf/internal/disk"
)

const (
	mailboxFile = "mailbox.jsonl"
	maxMail     = 256 << 10
	// mailboxPause is how long an event waits if its nudge is lost.
	mailboxPause = time.Second
)

// mail is one line of a run's mailbox.
type mail struct {
	ID    string          `json:"id"`
	Time  time.Time       `json:"time"`
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value"`
}

// Emit puts an event in the run's mailbox, whether or not the run is live. It returns
// the event's id, a new one if id is empty. An id that the mailbox has seen before
// is dropped, and reported as repeated.
func (r *Record) Emit(name string, value json.RawMessage, id string) (_ string, repeated bool, err error) {
	m := mail{ID: cmp.Or(id, "e-"+randomName()), Time: time.Now().UTC(), Name: name}
	if m.Value, err = asSaved(value, nil); err != nil {
		return "", false, err
	} else if name == "" {
		return "", false, errors.New("an event needs a name")
	} else if len(m.Value)+len(name)+len(id) > maxMail {
		return "", false, &Refusal{Code: "too-large", Reason: fmt.Sprintf("an event is at most %d KiB", maxMail>>10)}
	}
	box := jsonl.Reader[mail]{Path: filepath.Join(r.Path, mailboxFile)}
	lock, err := disk.OpenLockFile(box.Path)
	if err != nil {
		return "", false, err
	}
	defer lock.Close()
	if err := disk.Lock(lock); err != nil {
		return "", false, err
	}
	if err := box.Each(func(earlier mail) error {
		repeated = repeated || earlier.ID == m.ID
		return nil
	}); err != nil || repeated {
		return m.ID, repeated, err
	}
	log, err := box.Append()
	if err != nil {
		return "", false, err
	}
	defer log.Close()
	return m.ID, false, log.Write(m, true)
}

// Receive returns the value of the mailbox's next event of that name, or nil if
// timeout, unless zero, passes first. An event is used up once the stage or item that
// took it is saved; any other is there again for the next attempt.
func (r *Run) Receive(ctx context.Context, name string, timeout time.Duration) (value json.RawMessage, err error) {
	limited, cancel := ctx, context.CancelFunc(func() {})
	if timeout > 0 {
		limited, cancel = context.WithTimeout(ctx, timeout)
	}
	defer cancel()
	item, _ := ctx.Value(itemName{}).(string)
	for {
		expired := limited.Err() != nil
		var nudges int
		if r.change(func() { nudges = r.nudges; value, err = r.takeMail(name, item) }); value != nil || err != nil {
			return value, err
		} else if expired {
			return nil, context.Cause(ctx)
		}
		moment, cancel := context.WithTimeout(limited, mailboxPause)
		_ = r.await(moment, func() bool { return r.nudges != nudges }) // either way, look again
		cancel()
	}
}

func (r *Run) takeMail(name, item string) (json.RawMessage, error) {
	if err := r.mailbox.Each(func(m mail) error {
		r.unread = append(r.unread, m)
		return nil
	}); err != nil {
		return nil, err
	}
	// A saved stage that is not reached again gives its events back by being forgotten.
	var i int
	r.journal.read(func(h *history) {
		i = slices.IndexFunc(r.unread, func(m mail) bool { return m.Name == name && !h.usedUp(m.ID) })
	})
	if i < 0 {
		return nil, nil
	}
	m := r.unread[i]
	if err := r.journal.commit(Event{Type: EventReceived, ID: m.ID, Name: m.Name, Item: item}); err != nil {
		return nil, err
	}
	r.unread = slices.Delete(r.unread, i, i+1)
	return asSaved(m.Value, nil)
}
