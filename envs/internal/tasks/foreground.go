//go:build unix

package tasks

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/text"
)

// A command in the foreground has a supervisor and a directory from the start, but no record,
// so nobody sees it and nothing is synced. Its launcher waits by keeping the job's pipe open.
// If the command ends meanwhile, the supervisor sends the launcher the last record. If the pipe
// closes first, which it also does when the launcher is killed, the supervisor publishes the task.

// ErrNotStarted is found in an error of [Store.Run] if the store is unusable and nothing has run.
var ErrNotStarted = errors.New("not started")

// notStarted marks an error as [ErrNotStarted], and keeps its words.
type notStarted struct{ error }

func (e notStarted) Unwrap() []error { return []error{e.error, ErrNotStarted} }

// Run is [Store.Start] for a spec that has a Foreground.
func (s Store) Run(ctx context.Context, spec envs.TaskSpec, program proc.Spec, helper string) (envs.Task, error) {
	s = s.ofOwner(spec.Owner)
	if err := s.owner(spec.Owner).create(); err != nil {
		return envs.Task{}, notStarted{storeError(s, err)}
	}
	dir, err := s.newTask()
	if err != nil {
		return envs.Task{}, notStarted{storeError(s, err)}
	}
	j := newJob(spec, program)
	j.Record.ID = dir.id()
	j.Foreground = true
	j.NoStdin = true

	var h handover
	defer h.close()
	err = h.open(dir)
	if err == nil {
		err = h.startSupervisor(dir, j, helper)
	}
	if err != nil {
		h.close() // NFS cannot remove a directory whose files are open.
		os.RemoveAll(string(dir))
		return envs.Task{}, notStarted{storeError(s, err)}
	}

	last, err := parseRecord(h.awaitEnd(ctx, spec.Foreground.Wait))
	if err == nil {
		return h.conclude(dir, last, *spec.Foreground)
	}
	task, err := dir.load()
	if errors.Is(err, fs.ErrNotExist) {
		last = j.Record
		last.State = envs.TaskDone
		last.Outcome = envs.TaskInterrupted
		last.Reason = lostSupervisor
		last.Ended = time.Now().UTC()
		return h.conclude(dir, last, *spec.Foreground)
	}
	if task.State == envs.TaskDone {
		_ = s.Acknowledge(task.ID) // If this fails, the owner is merely told twice.
	}
	return dir.withTail(task)
}

// awaitEnd returns the last record of a command that ends within wait and before ctx does.
// Otherwise it has the supervisor publish the task, and returns nothing.
func (h *handover) awaitEnd(ctx context.Context, wait time.Duration) []byte {
	_ = h.ready.SetDeadline(time.Time{})
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	stop := context.AfterFunc(ctx, func() {
		h.sendJob.Close()
		_ = h.ready.SetDeadline(time.Now().Add(launchLimit))
	})
	defer stop()

	// The decoder stops at the record's end, which comes sooner than the supervisor's exit.
	var last json.RawMessage
	_ = json.NewDecoder(io.LimitReader(h.ready, maxRecord)).Decode(&last)
	return last
}

// conclude describes a command that has ended unpublished. It removes the directory, unless
// the caller cannot show all of the output.
func (h *handover) conclude(d taskDir, last *record, limits envs.Foreground) (envs.Task, error) {
	task, err := d.withTail(d.describe(last))
	escaped := []byte(text.EscapeLines(task.Tail))
	fits := len(text.Tail(escaped, limits.MaxBytes, limits.MaxLines)) == len(escaped)
	if err != nil || fits && task.TailOffset == 0 {
		h.remove(d)
		task.ID = ""
		task.LogPath = ""
		return task, err
	}

	// The record only lets the log be found and pruned, so it is not worth a sync or an error.
	os.Remove(d.path(socketFile))
	if touch(d.path(discardedFile)) == nil && os.WriteFile(d.path(spareFile), last.encode(), 0o600) == nil {
		_ = os.Rename(d.path(spareFile), d.path(recordFile))
	}
	return task, nil
}

// remove deletes the directory of a command that has ended. The guard may still have the lock open,
// which on NFS keeps the directory until the supervisor, which waits for the guard, has exited.
func (h *handover) remove(d taskDir) {
	if os.RemoveAll(string(d)) == nil {
		return
	}
	_ = h.ready.SetDeadline(time.Now().Add(launchLimit))
	_, _ = io.Copy(io.Discard, h.ready) // However this ends, one more try is all that can be done.
	os.RemoveAll(string(d))
}

// withTail adds the end of the output to a task.
func (d taskDir) withTail(task envs.Task) (envs.Task, error) {
	snapshot, err := d.snapshot(task, envs.TaskOutputOptions{}, snapshotBytes)
	if errors.Is(err, fs.ErrNotExist) {
		task.Reason = "its output is lost, because " + task.LogPath + " has been removed"
		return task, nil
	}
	task.Tail = string(snapshot.Output)
	task.TailOffset = snapshot.Offset
	return task, err
}

// awaitForeground is [command.await], but publishes the task once the launcher stops waiting.
func (s *supervisor) awaitForeground(c *command) ending {
	ended := make(chan ending, 1)
	go func() { ended <- c.await(s.endings) }()
	select {
	case e := <-ended:
		return e
	case <-s.released:
	}

	if err := s.dir.publish(s.job); err != nil {
		s.end(envs.TaskFailed, "it was stopped, because it cannot go on as a task: "+err.Error())
		os.Remove(s.dir.store().owner(s.Record.Owner).path(notesDir, s.Record.ID))
		return <-ended
	}
	s.published = true
	s.report()
	return <-ended
}
