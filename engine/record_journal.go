package engine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/awf/awf/engine/internal/jsonl"
	"github.com/awf/awf/engine/internal/secrets"
)

// A journal writes the log of one attempt, and keeps the run's history up to date with it.
// It holds the run's lock until it is closed.
type journal struct {
	record  *Record
	attempt int
	lock    *os.File
	onEvent func(Event)
	log     *jsonl.Writer[Event]
	// secrets holds what must be masked in every event.
	secrets secrets.Set

	// mu guards writing to the log, and the fields below. It is never held during a sync.
	mu      sync.Mutex
	history *history
	stage   string // the outermost stage under way, or ""
	missed  int    // how many notes the log has refused since it last took an event
	// working holds, by their keys, where the agents that have an operation were given it.
	working map[string]*scope

	// appended counts the events that must reach the disk.
	appended atomic.Int64
	syncMu   sync.Mutex
	synced   int64 // how many of those have reached it
	syncErr  error
}

// openJournal starts an attempt.
func openJournal(opts Options) (*journal, error) {
	record, err := findOrCreateRecord(opts)
	if err != nil {
		return nil, err
	}
	lock, err := record.lock()
	if err != nil {
		return nil, err
	}
	j := &journal{
		record: record, lock: lock, onEvent: opts.OnEvent, history: newHistory(), working: map[string]*scope{},
	}
	if err := j.startAttempt(opts.FromStage, opts.Budget); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

// startAttempt replays the log, and adds the start of a new attempt to it. Unless fromStage
// is empty, it forgets that stage and all after it.
func (j *journal) startAttempt(fromStage string, budget Budget) error {
	events := jsonl.Reader[Event]{Path: filepath.Join(j.record.Path, eventsFile)}
	err := events.Each(func(e Event) error {
		j.history.apply(e)
		return nil
	})
	if err != nil {
		return err
	}

	var redo []Event
	if fromStage != "" {
		redo, err = j.history.redoFrom(j.record.Name(), fromStage)
		if err != nil {
			return err
		}
	}

	j.log, err = events.Append()
	if err != nil {
		return err
	}
	j.attempt = j.history.status.Attempts + 1
	if err := j.commit(Event{Type: EventAttemptStarted, Name: j.record.Name(), Budget: budget}); err != nil {
		return err
	}
	for _, e := range redo {
		if err := j.commit(e); err != nil {
			return err
		}
	}
	return nil
}

// commit logs an event, and returns once it is on disk. It must not be called with the
// run's state locked.
func (j *journal) commit(e Event) error {
	if _, err := j.append(e); err != nil {
		return err
	}
	return j.sync()
}

// append is the first half of commit: it logs an event without waiting for the disk, and
// returns it as the log has it. Nothing outside the engine may act on the event until sync
// has succeeded.
func (j *journal) append(e Event) (Event, error) {
	logged, err := j.write(e)
	if err == nil {
		j.appended.Add(1)
	}
	return logged, err
}

// sync is the second half of commit: it returns once every appended event is on disk. A
// failure is permanent, because the system may then have dropped those events, and would
// still let a later sync succeed.
func (j *journal) sync() error {
	wanted := j.appended.Load()
	j.syncMu.Lock()
	defer j.syncMu.Unlock()
	if j.syncErr != nil || j.synced >= wanted {
		return j.syncErr
	}

	covered := j.appended.Load()
	if err := j.log.Sync(); err != nil {
		j.syncErr = recordError(err)
		return j.syncErr
	}
	j.synced = covered
	return nil
}

// note logs an event that nothing depends on. If the log cannot take it, as on a full disk,
// it is reported all the same, after a warning.
func (j *journal) note(e Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e = j.mask(j.stamp(e))
	err := j.store(e)
	if err != nil {
		if j.missed == 0 {
			j.report(j.warning("%v; until it can be written again, what follows is shown but not kept", err))
		}
		j.missed++
	}
	j.report(e)
}

func (j *journal) write(e Event) (Event, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e = j.stamp(e)
	if err := j.checkSavable(e); err != nil {
		return e, err
	}
	e = j.mask(e)
	if err := j.store(e); err != nil {
		return e, err
	}
	j.report(e)
	return e, nil
}

// stamp says when and where an event happened. Like the three methods that follow, it needs mu.
func (j *journal) stamp(e Event) Event {
	e.Time = time.Now().UTC()
	e.Attempt = j.attempt
	s := j.working[e.Agent]
	if e.Message != nil {
		s = cmp.Or(j.working[e.Message.From], j.working[e.Message.To])
	}
	if s != nil && e.Stage == "" {
		e.Stage = s.stage
		e.Item = s.item
	}
	e.Stage = cmp.Or(e.Stage, j.stage)
	return e
}

func (j *journal) warning(format string, args ...any) Event {
	return j.stamp(Event{Type: EventLog, Text: "warning: " + fmt.Sprintf(format, args...)})
}

// store adds an event to the log, and marks the gap that any missed notes have left.
func (j *journal) store(e Event) error {
	if err := j.log.Write(e, false); err != nil {
		return recordError(err)
	}
	if j.missed == 0 {
		return nil
	}
	// The mark follows the event, so that it is written only once there is room for more than itself.
	gap := j.warning("the log could not be written for a while, and lacks %d of the run's events", j.missed)
	if err := j.log.Write(gap, false); err == nil {
		j.missed = 0
	}
	return nil
}

func (j *journal) report(e Event) {
	j.history.apply(e)
	if j.onEvent != nil {
		j.onEvent(e)
	}
}

func recordError(err error) error { return fmt.Errorf("cannot keep the run's record: %w", err) }

// read calls look with the history, which it must not keep.
func (j *journal) read(look func(*history)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	look(j.history)
}

func (j *journal) currentStage() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.stage
}

func (j *journal) setStage(path string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.stage = path
}

// setWorking says where an agent's events happen from now on. Nil stands for nowhere in particular.
func (j *journal) setWorking(agent string, s *scope) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.working[agent] = s
}

func (j *journal) close() {
	if j.log != nil {
		j.log.Close()
	}
	j.lock.Close()
}
