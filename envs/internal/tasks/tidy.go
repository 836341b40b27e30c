//go:build unix

package tasks

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/disk"
)

const (
	notificationBytes = 2 << 10
	maxNotifications  = 32 // in one call; the rest come once these are acknowledged
)

// Notifications implements envs.Tasks.
func (s Store) Notifications(owner string) ([]envs.TaskSnapshot, error) {
	owner = cmp.Or(owner, "cli")
	dir := s.ofOwner(owner).owner(owner)
	ids, err := readNames(dir.path(notesDir))
	var ended []envs.TaskSnapshot
	for _, id := range ids {
		files, task, err := s.find(id)
		switch {
		case err != nil || task.State != envs.TaskDone || len(ended) == maxNotifications:
		case task.Outcome == envs.TaskStopped:
			os.Remove(dir.path(notesDir, id))
		default:
			// The end of a task is reported even if its output cannot be read.
			snapshot, _ := files.snapshot(task, envs.TaskOutputOptions{}, notificationBytes)
			ended = append(ended, snapshot)
		}
	}
	return ended, err
}

// Acknowledge implements envs.Tasks.
func (s Store) Acknowledge(id string) error {
	_, task, err := s.find(id)
	if err != nil {
		return err
	}
	err = os.Remove(s.task(id).store().owner(task.Owner).path(notesDir, id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Discard implements envs.Tasks.
func (s Store) Discard(ctx context.Context, id string, opts envs.DiscardTaskOptions) error {
	task, err := s.Stop(ctx, id)
	switch {
	case err != nil:
		return err
	case task.State == envs.TaskDamaged:
		return touch(s.task(id).path(discardedFile))
	case opts.Delete:
		s.task(id).delete(task.Owner, "")
		return nil
	}
	if err := touch(s.task(id).path(discardedFile)); err != nil {
		return err
	}
	return s.Acknowledge(id)
}

// Prune implements envs.Tasks.
func (s Store) Prune(ctx context.Context, age time.Duration) (pruned int, err error) {
	if age < 0 {
		return 0, fault.New(envs.ErrInvalid, "the age is negative")
	}
	dirs, err := s.all()
	for _, dir := range dirs {
		if ctx.Err() != nil {
			return pruned, ctx.Err()
		}
		task, err := dir.load()
		switch {
		case err == nil && task.State == envs.TaskDone && time.Since(task.Ended) >= age:
			pruned++
			s.deleteKeyed(dir, task)
		case err != nil && dir.abandoned():
			os.RemoveAll(string(dir))
		}
	}
	return pruned, err
}

// deleteKeyed deletes a task and its key. It takes the owner's lock, because otherwise it
// could remove the key just after a new task has been given it.
func (s Store) deleteKeyed(dir taskDir, task envs.Task) {
	lock, err := createLocked(dir.store().owner(task.Owner).path(lockFile))
	if err != nil {
		task.Key = ""
	}
	dir.delete(task.Owner, task.Key)
	lock.Close()
}

// delete removes the record first, so that a task is whole or gone.
func (d taskDir) delete(owner, key string) {
	index := d.store().owner(owner)
	os.Remove(d.path(recordFile))
	os.Remove(index.path(notesDir, d.id()))
	if id, _ := os.Readlink(index.path(keysDir, fileName(key))); id == d.id() {
		os.Remove(index.path(keysDir, fileName(key)))
	}
	os.RemoveAll(string(d))
}

// abandoned reports whether a directory without a record was left by a process that
// was killed while it started a task.
func (d taskDir) abandoned() bool {
	stat, err := os.Stat(string(d))
	if err != nil || time.Since(stat.ModTime()) <= time.Hour {
		return false
	}
	if locked, _ := disk.Locked(d.path(lockFile)); locked {
		return false
	}
	if _, err := os.Lstat(d.path(logFile)); err != nil {
		return true
	}
	size, _ := d.logState()
	return size == 0
}
