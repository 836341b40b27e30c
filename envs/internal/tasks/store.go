//go:build unix

// Package tasks keeps background tasks on this machine's disk, and is the
// supervisor that runs each. docs/tasks.md describes the files.
//
// There is no daemon, and no process id is trusted: a task lives for as long as
// its lock is held.
package tasks

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/disk"
)

// The files of a task.
const (
	recordFile    = "metadata.json"
	logFile       = "output.log"
	historyFile   = "history.md"
	lockFile      = "lock" // held until nothing of the task is left
	turnFile      = "turn" // held while it is queued
	socketFile    = "control"
	agentFile     = "agent"
	discardedFile = "discarded"
)

// ownersDir is the directory of a store that holds each owner's indexes.
const ownersDir = "owners"

// Store is one user's tasks on one host.
type Store struct {
	dir string
	// hasFormer says that the stores beside dir are this machine's too, from earlier names.
	// They cannot be moved, because their supervisors know them by path.
	hasFormer bool
	// agent is the socket of the SSH agent that this connection forwards, or empty.
	agent string
}

// Open returns the store of a machine. It touches no file.
func Open(info envs.Info) Store {
	name, renamed := disk.MachineName(info.OS, cmp.Or(info.Hostname, "localhost"))
	dir := filepath.Join(disk.StateDir(info.Home, info.Getenv), "tasks", name)
	return Store{dir: dir, hasFormer: renamed, agent: forwardedAgent(info)}
}

// former returns the stores that this machine had under earlier names.
func (s Store) former() []Store {
	if !s.hasFormer {
		return nil
	}
	parent := filepath.Dir(s.dir)
	entries, _ := os.ReadDir(parent) // If this fails, so does the call on s, which reports it.
	var stores []Store
	for _, entry := range entries {
		if dir := filepath.Join(parent, entry.Name()); dir != s.dir && entry.IsDir() {
			stores = append(stores, Store{dir: dir})
		}
	}
	return stores
}

// holding returns the former store in which a path exists, or else s itself.
func (s Store) holding(elem ...string) Store {
	for _, store := range s.former() {
		if _, err := os.Lstat(filepath.Join(store.dir, filepath.Join(elem...))); err == nil {
			return store
		}
	}
	return Store{dir: s.dir}
}

// ofOwner returns the store that has an owner's keys and queue, and gets its new tasks.
func (s Store) ofOwner(owner string) Store { return s.holding(ownersDir, fileName(owner)) }

// taskDir is the directory of a task, named after its id.
type taskDir string

func (d taskDir) id() string              { return filepath.Base(string(d)) }
func (d taskDir) path(name string) string { return filepath.Join(string(d), name) }
func (d taskDir) store() Store            { return Store{dir: filepath.Dir(string(d))} }

func (d taskDir) discarded() bool {
	_, err := os.Lstat(d.path(discardedFile))
	return err == nil
}

func isID(name string) bool {
	digits, ok := strings.CutPrefix(name, "b_")
	return ok && len(digits) == 8 && strings.Trim(digits, "0123456789abcdef") == ""
}

func (s Store) task(id string) taskDir { return taskDir(filepath.Join(s.holding(id).dir, id)) }

// find returns a task whose record can be read.
func (s Store) find(id string) (taskDir, envs.Task, error) {
	if !isID(id) {
		return "", envs.Task{}, fault.New(envs.ErrInvalid, "a task's id is b_ and eight hex digits")
	}
	task, err := s.task(id).load()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fault.New(envs.ErrNotFound, "no such task")
	case task.State == envs.TaskDamaged:
		err = fault.New(envs.ErrInvalid, "%s", task.Reason)
	case task.State == envs.TaskNewer:
		err = fault.New(envs.ErrUnsupported, "%s", task.Reason)
	}
	return s.task(id), task, err
}

func (s Store) all() ([]taskDir, error) {
	names, err := readNames(s.dir)
	var dirs []taskDir
	for _, name := range names {
		if isID(name) {
			dirs = append(dirs, taskDir(filepath.Join(s.dir, name)))
		}
	}
	for _, store := range s.former() {
		more, _ := store.all() // An unreadable former store must not hide the others.
		dirs = append(dirs, more...)
	}
	return dirs, err
}

// List implements envs.Tasks.
func (s Store) List(owner string) ([]envs.Task, error) {
	dirs, err := s.all()
	var tasks []envs.Task
	for _, dir := range dirs {
		// A directory without a record is a task that is being accepted or deleted.
		task, err := dir.load()
		if err != nil || dir.discarded() {
			continue
		}
		// A damaged task has no known owner, and is listed for all of them.
		if owner == "" || task.Owner == "" || task.Owner == owner {
			tasks = append(tasks, task)
		}
	}
	slices.SortStableFunc(tasks, func(a, b envs.Task) int { return a.Accepted.Compare(b.Accepted) })
	return tasks, err
}

// ownerDir holds an owner's lock, and its indexes: queue, keys and notes.
type ownerDir string

func (s Store) owner(name string) ownerDir {
	return ownerDir(filepath.Join(s.dir, ownersDir, fileName(name)))
}

func (o ownerDir) path(elem ...string) string {
	return filepath.Join(string(o), filepath.Join(elem...))
}

func fileName(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// readNames returns a directory's sorted names, and none if it does not exist.
func readNames(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func touch(path string) error { return os.WriteFile(path, nil, 0o600) }
