//go:build unix

package tasks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/disk"
)

const (
	format    = 1
	maxRecord = 1 << 20
	// spareFile holds disk space for the last record, which must be written even if
	// the task has filled the disk.
	spareFile = "metadata.spare"
	spareRoom = 4 << 10

	lostSupervisor = "its supervisor was killed, or the machine restarted"
)

// record is metadata.json. Once it is published only the supervisor writes it.
// Fields may be added; any other change needs a new format.
type record struct {
	Format   int    `json:"format"`
	ID       string `json:"id"`
	Label    string `json:"label"`
	Owner    string `json:"owner"`
	Key      string `json:"key,omitempty"`
	Command  string `json:"command"`
	Dir      string `json:"cwd"`
	Terminal bool   `json:"terminal,omitempty"`

	State    envs.TaskState   `json:"state"`
	Outcome  envs.TaskOutcome `json:"outcome,omitempty"`
	ExitCode *int             `json:"exit_code,omitempty"`
	Signal   envs.Signal      `json:"signal,omitempty"`
	Reason   string           `json:"reason,omitempty"`

	Accepted time.Time `json:"accepted"`
	Started  time.Time `json:"started,omitzero"`
	Ended    time.Time `json:"ended,omitzero"`
}

func (r *record) encode() []byte {
	encoded, _ := json.MarshalIndent(r, "", "  ") // it holds nothing that can fail
	return append(encoded, '\n')
}

// save replaces the record, atomically and durably, by way of the file via.
func (d taskDir) save(r *record, via string) error {
	file, err := os.OpenFile(d.path(via), os.O_WRONLY|os.O_CREATE|noFollow, 0o600)
	if err != nil {
		return err
	}
	if err := overwriteAndClose(file, r.encode()); err != nil {
		os.Remove(file.Name())
		return err
	}
	if err := os.Rename(file.Name(), d.path(recordFile)); err != nil {
		return err
	}
	disk.SyncDir(string(d))
	return nil
}

// overwriteAndClose makes content the whole of file. It truncates after writing, and
// not before, so that it can use the disk space which the file already has.
func overwriteAndClose(file *os.File, content []byte) error {
	defer file.Close()
	if _, err := file.Write(content); err != nil {
		return err
	}
	if err := file.Truncate(int64(len(content))); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return file.Close()
}

var errNewer = errors.New("a later awf wrote it")

func (d taskDir) read() (*record, error) {
	file, err := openRegular(d.path(recordFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxRecord))
	if err != nil {
		return nil, err
	}
	return parseRecord(content)
}

func parseRecord(content []byte) (*record, error) {
	r := new(record)
	err := json.Unmarshal(content, r)
	switch {
	case r.Format > format: // The other fields of a later format may mean anything.
		return nil, fmt.Errorf("%w, in format %d", errNewer, r.Format)
	case err != nil:
		return nil, err
	case r.Format != format || r.Owner == "" || !r.hasState():
		return nil, errors.New("it lacks a format, an owner or a state")
	}
	return r, nil
}

func (r *record) hasState() bool {
	if r.State == envs.TaskDone {
		return r.Outcome != ""
	}
	return r.State == envs.TaskQueued || r.State == envs.TaskRunning
}

// load describes the task. It fails only if there is no record.
func (d taskDir) load() (envs.Task, error) {
	r, err := d.read()
	alive := true
	if err == nil && r.State != envs.TaskDone {
		// It may have ended in an orderly way between the read and the probe.
		alive, err = disk.Locked(d.path(lockFile))
		if err == nil && !alive {
			r, err = d.read()
		}
	}
	task := envs.Task{ID: d.id(), Exit: envs.Exit{Code: -1}, LogPath: d.path(logFile)}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return task, err
	case errors.Is(err, errNewer):
		task.State = envs.TaskNewer
		task.Reason = fmt.Sprintf("its record cannot be read: %v; upgrade awf", err)
		return task, nil
	case err != nil:
		task.State = envs.TaskDamaged
		task.Reason = fmt.Sprintf("its record is damaged (%v); its files are in %s", err, d)
		return task, nil
	}

	task = d.describe(r)
	if !alive && r.State != envs.TaskDone {
		task.State = envs.TaskDone
		task.Outcome = envs.TaskInterrupted
		task.Reason = lostSupervisor
		task.Ended = cmp.Or(task.LastOutput, task.Started, task.Accepted) // the last that is known of it
	}
	return task, nil
}

// describe returns the task that a record and the log stand for.
func (d taskDir) describe(r *record) envs.Task {
	task := envs.Task{ID: d.id(), Exit: envs.Exit{Code: -1}, LogPath: d.path(logFile)}
	task.Label = r.Label
	task.Owner = r.Owner
	task.Key = r.Key
	task.Command = r.Command
	task.Dir = r.Dir
	task.Terminal = r.Terminal
	task.State = r.State
	task.Outcome = r.Outcome
	task.Exit.Signal = r.Signal
	task.Reason = r.Reason
	task.Accepted = r.Accepted
	task.Started = r.Started
	task.Ended = r.Ended
	task.OutputSize, task.LastOutput = d.logState()
	if r.ExitCode != nil {
		task.Exit.Code = *r.ExitCode
	}
	return task
}
