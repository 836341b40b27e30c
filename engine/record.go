package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/engine/internal/jsonl"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/hint"
)

// DefaultRoot is where runs are kept unless [Options.Root] says otherwise.
const DefaultRoot = ".awf/runs"

const (
	recordFormat = 1
	headerFile   = "run.json"
	eventsFile   = "events.jsonl"
	lockFile     = "lock"
	followPause  = 50 * time.Millisecond
)

// Record is a run on disk: what its first attempt was given, which never changes.
type Record struct {
	Format   int       `json:"format"`
	Workflow string    `json:"workflow"`
	ID       string    `json:"id"`
	Created  time.Time `json:"created"`
	Args     []string  `json:"args"`
	Target   string    `json:"target"`
	Dir      string    `json:"cwd,omitempty"`
	// Owner is the owner of the run's tasks, on every machine.
	Owner string `json:"owner"`
	// Settings is the caller's own; see [Options.Settings].
	Settings json.RawMessage `json:"settings,omitempty"`

	// Path is the run's directory.
	Path string `json:"-"`
	// Err says why a record in a list cannot be read.
	Err error `json:"-"`
}

// Name returns "workflow/id".
func (r *Record) Name() string { return r.Workflow + "/" + r.ID }

func readRecord(path string) *Record {
	r := new(Record)
	content, err := os.ReadFile(filepath.Join(path, headerFile))
	if err == nil {
		err = json.Unmarshal(content, r)
	}

	r.Path = path
	r.Workflow = filepath.Base(filepath.Dir(path))
	r.ID = filepath.Base(path)
	switch {
	case r.Format > recordFormat:
		r.Err = hint.With(fmt.Errorf("run %s is in format %d, which a later awf wrote", r.Name(), r.Format),
			"upgrade awf")
	case err != nil:
		r.Err = fmt.Errorf("run %s is damaged: %s: %w", r.Name(), headerFile, err)
	case r.Format != recordFormat:
		r.Err = fmt.Errorf("run %s is damaged: %s: it has no format", r.Name(), headerFile)
	}
	return r
}

// Records returns the runs under root ("" for the default), oldest first.
func Records(root string) ([]*Record, error) {
	root = cmp.Or(root, DefaultRoot)
	if _, err := os.ReadDir(root); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	headers, err := fs.Glob(os.DirFS(root), "*/*/"+headerFile)
	records := make([]*Record, len(headers))
	for i, header := range headers {
		records[i] = readRecord(filepath.Join(root, filepath.Dir(header)))
	}
	slices.SortStableFunc(records, func(a, b *Record) int { return a.Created.Compare(b.Created) })
	return records, err
}

// FindRecord returns the run that name stands for: "workflow/id", an id, or
// "workflow/" for the newest of a workflow. A name that several runs share is
// [envs.ErrInvalid].
func FindRecord(root, name string) (*Record, error) {
	records, err := Records(root)
	if err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(r *Record) bool {
		return name != r.ID && name != r.Name() && name != r.Workflow+"/"
	})

	if len(records) == 0 {
		err := fmt.Errorf("there is no run %s in %s", name, cmp.Or(root, DefaultRoot))
		return nil, hint.With(&envs.Error{Kind: envs.ErrNotFound, Err: err},
			"list the runs with awf runs; --run-root names another place")
	}
	if len(records) > 1 && !strings.HasSuffix(name, "/") {
		err := fmt.Errorf("%d runs have the id %s", len(records), name)
		return nil, hint.With(&envs.Error{Kind: envs.ErrInvalid, Err: err},
			"name one, such as %s or %s", records[0].Name(), records[1].Name())
	}
	newest := records[len(records)-1]
	return newest, newest.Err
}

// Live reports whether an attempt is working on the run.
func (r *Record) Live() bool {
	held, err := disk.Locked(filepath.Join(r.Path, lockFile))
	return held && err == nil
}

// Events calls visit with each event so far and, if follow is set, with those to
// come for as long as the run is live.
func (r *Record) Events(ctx context.Context, follow bool, visit func(Event) error) error {
	log := jsonl.Reader[Event]{Path: filepath.Join(r.Path, eventsFile)}
	for {
		// This is asked before reading, so that the last events of a run that ends are not missed.
		live := follow && r.Live()
		if err := log.Each(visit); err != nil || !live {
			return err
		}
		if err := sleep(ctx, followPause); err != nil {
			return err
		}
	}
}

// Status is how a run stands.
type Status struct {
	// Ending is how the last attempt ended. It can also be [Running] or [Interrupted].
	Ending   Ending
	Attempts int
	// Stages names the outermost stages that are saved, in order.
	Stages []string
	// Value is what a completed run returned, and Reason why any other ended.
	Value   json.RawMessage
	Reason  string
	Usage   Usage
	Updated time.Time
}

// Status reads the run's log.
func (r *Record) Status() (Status, error) {
	wasLive := r.Live()
	h, err := r.history()
	if h.status.Ending == Running && !wasLive && !r.Live() {
		h.status.Ending = Interrupted
	}
	for _, stage := range h.stages {
		if stage.saved {
			h.status.Stages = append(h.status.Stages, stage.name)
		}
	}
	return h.status, err
}

// history replays the log. With an error, it still returns as much as could be read.
func (r *Record) history() (*history, error) {
	h := newHistory()
	err := r.Events(context.Background(), false, func(e Event) error {
		h.apply(e)
		return nil
	})
	if r.Err != nil {
		return h, r.Err
	}
	return h, err
}
