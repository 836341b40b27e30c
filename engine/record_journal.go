package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/awf/awf/engine/internal/jsonl"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/hint"
)

// journal is an attempt's hold on a run: its lock, its log and its history.
type journal struct {
	record  *Record
	attempt int
	lock    *os.File
	observe func(Event)

	mu      sync.Mutex
	log     *jsonl.Writer[Event]
	history *history
	stage   string // the one under way
}

// checkName refuses a name that could not be a file's, or a word in a command.
func checkName(what, name string) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-@+", r)
	}
	if name == "" || len(name) > 100 || name[0] == '.' || name[0] == '-' || strings.ContainsFunc(name, odd) {
		return hint.With(fmt.Errorf("%q cannot be %s", name, what), "use up to 100 letters, digits and . _ - @ +, and start with neither . nor -")
	}
	return nil
}

func createRecord(opts Options) (*Record, error) {
	r := &Record{
		Format: recordFormat, Workflow: opts.Name, Created: time.Now().UTC(), Args: append([]string{}, opts.Args...),
		ID:     cmp.Or(opts.ID, time.Now().Format("20060102-150405-")+strings.ToLower(rand.Text()[:4])),
		Target: cmp.Or(opts.Target, localTarget), Dir: opts.Dir, Settings: opts.Settings,
	}
	if err := cmp.Or(checkName("a run's id", r.ID), checkName("a workflow's name", r.Workflow)); err != nil {
		return nil, err
	} else if !utf8.ValidString(strings.Join(r.Args, " ") + r.Dir) {
		return nil, errors.New("a run's arguments and directory must be UTF-8, to be kept in its record")
	}
	// Runs of one name from different checkouts must not share their tasks.
	r.Owner, r.Path = "run:"+r.Name()+":"+strings.ToLower(rand.Text()[:6]), filepath.Join(opts.Root, r.Workflow, r.ID)
	if err := os.MkdirAll(r.Path, 0o700); err != nil {
		return nil, err
	}
	header, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return nil, err
	}
	draft, err := os.CreateTemp(r.Path, ".new-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(append(header, '\n'))
	if err := cmp.Or(err, draft.Sync(), draft.Close()); err != nil {
		return nil, err
	}
	lock, err := acquire(r)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if _, err := os.Lstat(filepath.Join(r.Path, headerFile)); !errors.Is(err, fs.ErrNotExist) {
		return nil, hint.With(fmt.Errorf("run %s exists already", r.Name()), "add --continue to go on with it, or choose another --id")
	}
	// Within the run, this hides nothing else that the user may keep under the root.
	err = cmp.Or(os.WriteFile(filepath.Join(r.Path, ".gitignore"), []byte("*\n"), 0o600), os.Rename(draft.Name(), filepath.Join(r.Path, headerFile)))
	jsonl.SyncDir(filepath.Dir(r.Path))
	return r, err
}

// findContinued refuses to change what the saved stages were computed from.
func findContinued(opts Options) (*Record, error) {
	r, err := FindRecord(opts.Root, opts.Name+"/"+opts.ID)
	if err == nil && (len(opts.Args) > 0 && !slices.Equal(opts.Args, r.Args) || opts.Target != "" && opts.Target != r.Target || opts.Dir != "" && opts.Dir != r.Dir) {
		err = hint.With(fmt.Errorf("run %s has the target %s, the directory %q and the arguments %q, and keeps them", r.Name(), r.Target, r.Dir, r.Args),
			"leave them out, or start a new run")
	}
	return r, err
}

func acquire(r *Record) (*os.File, error) {
	lock, err := disk.OpenLockFile(filepath.Join(r.Path, lockFile))
	if err != nil {
		return nil, err
	}
	// Somebody who only asks whether the run is live holds the lock for an instant.
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	locked, err := disk.LockContext(ctx, lock)
	if err != nil {
		lock.Close()
		return nil, hint.With(err, "runs need a file system with locks: choose another with --run-root")
	}
	if locked {
		return lock, nil
	}
	lock.Close()
	return nil, hint.With(fmt.Errorf("run %s is in progress", r.Name()), "follow it with: awf logs -f %s", r.Name())
}

// openJournal starts an attempt.
func openJournal(opts Options) (_ *journal, err error) {
	j := &journal{observe: opts.OnEvent, history: newHistory()}
	if opts.Continue || opts.FromStage != "" {
		j.record, err = findContinued(opts)
	} else {
		j.record, err = createRecord(opts)
	}
	if err == nil {
		j.lock, err = acquire(j.record)
	}
	if err != nil {
		return nil, err
	}
	events := jsonl.Reader[Event]{Path: filepath.Join(j.record.Path, eventsFile)}
	err = events.Each(func(e Event) error {
		j.history.apply(e)
		return nil
	})
	var names []string
	for _, stage := range j.history.stages {
		names = append(names, stage.name)
	}
	from := slices.Index(names, opts.FromStage)
	if err == nil && opts.FromStage != "" && from < 0 {
		err = hint.With(fmt.Errorf("run %s has no stage %q", j.record.Name(), opts.FromStage), "its stages are %q", names)
	}
	if err == nil {
		j.log, err = events.Append()
	}
	if err != nil {
		j.lock.Close()
		return nil, err
	}
	j.attempt = j.history.status.Attempts + 1
	if err = j.commit(Event{Type: EventAttemptStarted, Name: j.record.Name()}); err == nil && from >= 0 {
		err = j.commit(Event{Type: EventStagesForgotten, Stages: names[from:], Outcome: onPurpose})
	}
	if err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

// commit puts an event on disk, and then lets it take effect.
func (j *journal) commit(e Event) error { return j.write(e, true) }

// note logs an event that nothing depends on. If the log cannot take it, the next
// commit says so.
func (j *journal) note(e Event) { _ = j.write(e, false) }

func (j *journal) write(e Event, durable bool) error {
	_, err := j.append(e, durable)
	return err
}

// append returns the event as the log has it.
func (j *journal) append(e Event, durable bool) (Event, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.Time, e.Attempt, e.Stage = time.Now().UTC(), j.attempt, cmp.Or(e.Stage, j.stage)
	if err := j.log.Write(e, durable); err != nil {
		return e, fmt.Errorf("cannot keep the run's record: %w", err)
	}
	if j.history.apply(e); j.observe != nil {
		j.observe(e)
	}
	return e, nil
}

// read calls look with the history, which it must not keep.
func (j *journal) read(look func(*history)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	look(j.history)
}

func (j *journal) close() {
	j.log.Close()
	j.lock.Close()
}
