//go:build unix

package tasks

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/text"
)

const (
	maxCommand = 64 << 10
	maxLabel   = 80
	maxName    = 1 << 10 // of an owner or a key
	maxWaiting = 256
	minLog     = 4 << 10

	keysDir  = "keys"  // links from the hash of a key to an id
	notesDir = "notes" // the ids of tasks whose end is not acknowledged
)

// Check refuses a spec that cannot be accepted, and fills in its defaults.
func Check(spec *envs.TaskSpec, info envs.Info) error {
	spec.Owner = cmp.Or(spec.Owner, "cli")
	spec.MaxLog = cmp.Or(spec.MaxLog, 1<<30)
	if spec.MaxRunning == 0 {
		setting := cmp.Or(info.Getenv("AWF_MAX_TASKS"), "16")
		spec.MaxRunning, _ = strconv.Atoi(setting)
		if spec.MaxRunning < 1 {
			return fault.New(envs.ErrInvalid, "AWF_MAX_TASKS is %q, not a number above 0", setting)
		}
	}

	command := spec.Command.Script + strings.Join(spec.Command.Argv, " ")
	switch {
	case strings.TrimSpace(command) == "":
		return fault.New(envs.ErrInvalid, "the command is blank")
	case len(command) > maxCommand:
		return fault.New(envs.ErrTooLarge, "the command is over %d KiB: write it to a file and run that",
			maxCommand>>10)
	case strings.TrimSpace(spec.Label) == "" || len(spec.Label) > maxLabel:
		return fault.New(envs.ErrInvalid, "a task needs a label of 1 to %d bytes", maxLabel)
	case len(spec.Owner) > maxName || len(spec.Key) > maxName || !utf8.ValidString(spec.Owner+spec.Key):
		return fault.New(envs.ErrInvalid, "an owner and a key are text of at most %d bytes", maxName)
	case spec.Foreground != nil && (spec.Key != "" || spec.Terminal != nil):
		return fault.New(envs.ErrInvalid, "a command in the foreground has no key and no terminal")
	case spec.Foreground != nil && spec.Foreground.Wait <= 0:
		return fault.New(envs.ErrInvalid, "a command in the foreground needs a wait above 0")
	case spec.MaxRunning < 1:
		return fault.New(envs.ErrInvalid, "at least one task must be allowed to run")
	case spec.MaxLog < minLog:
		return fault.New(envs.ErrInvalid, "the log's cap must be at least %d KiB", minLog>>10)
	}
	return nil
}

// Start accepts a task whose spec has passed [Check]. Its supervisor is helper.
func (s Store) Start(spec envs.TaskSpec, program proc.Spec, helper string) (envs.Task, error) {
	agent := s.agent
	s = s.ofOwner(spec.Owner)
	owner := s.owner(spec.Owner)
	if err := owner.create(); err != nil {
		return envs.Task{}, storeError(s, err)
	}
	// One lock for the owner decides both the key and the place in the queue.
	lock, err := disk.OpenLockFile(owner.path(lockFile))
	if err != nil {
		return envs.Task{}, storeError(s, err)
	}
	defer lock.Close()
	if err := disk.Lock(lock); err != nil {
		return envs.Task{}, storeError(s, err)
	}
	key := owner.path(keysDir, fileName(spec.Key))
	if id, err := os.Readlink(key); spec.Key != "" && err == nil {
		if dir, task, err := s.find(id); envs.KindOf(err) != envs.ErrNotFound && !dir.discarded() {
			return task, err
		}
	}

	job := newJob(spec, program)
	r := job.Record
	var q queueState
	queues := spec.Terminal == nil && !spec.Unqueued
	if queues {
		if q, err = s.scanQueue(owner, ""); err != nil {
			return envs.Task{}, storeError(s, err)
		}
		if len(q.waiting) >= maxWaiting {
			err := fault.New(envs.ErrTooLarge, "%d tasks of %s are waiting already", maxWaiting, spec.Owner)
			return envs.Task{}, hint.With(err, "wait for some to start, or stop some")
		}
		r.Reason = fmt.Sprintf("%s runs at most %d tasks at once, in order", spec.Owner, spec.MaxRunning)
	}

	dir, err := s.newTask()
	if err != nil {
		return envs.Task{}, storeError(s, err)
	}
	r.ID = dir.id()
	if spec.Terminal != nil {
		job.Env = dir.withAgentLink(job.Env, agent)
	}
	if queues {
		job.Place = placeName(q.last+1, r.ID)
	}
	if err := dir.launch(job, helper); err != nil {
		dir.delete(r.Owner, r.Key)
		if queues {
			os.Remove(owner.path(queueDir, job.Place))
		}
		return envs.Task{}, storeError(s, err)
	}
	return dir.load()
}

// newJob returns the job for a task that has no id and no place in the queue yet.
func newJob(spec envs.TaskSpec, program proc.Spec) job {
	r := &record{
		Format:   format,
		Label:    spec.Label,
		Owner:    spec.Owner,
		Key:      spec.Key,
		Command:  cmp.Or(spec.Command.Script, text.Quote(spec.Command.Argv...)),
		Dir:      program.Dir,
		Terminal: spec.Terminal != nil,
		State:    envs.TaskQueued,
		Accepted: time.Now().UTC(),
	}
	return job{
		Record: r, Path: program.Path, Argv: program.Argv, Env: program.Env, Timeout: spec.Command.Timeout,
		Terminal: spec.Terminal, NoStdin: spec.NoStdin, MaxRunning: spec.MaxRunning, MaxLog: spec.MaxLog,
		TerminalSettings: spec.TerminalSettings,
	}
}

// create makes the owner's indexes, unless they exist.
func (o ownerDir) create() error {
	for _, index := range []string{queueDir, keysDir, notesDir} {
		if err := os.MkdirAll(o.path(index), 0o700); err != nil {
			return err
		}
	}
	return nil
}

func (s Store) newTask() (taskDir, error) {
	for {
		var id [4]byte
		_, _ = rand.Read(id[:]) // never fails
		dir := s.task(fmt.Sprintf("b_%x", id))
		if err := os.Mkdir(string(dir), 0o700); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

func storeError(s Store, err error) error {
	const advice = "it needs room, locks and sockets there; AWF_STATE_DIR on that machine names another place"
	wrapped := fmt.Errorf("cannot keep a task in %s: %w", s.dir, err)
	return &envs.Error{Kind: envs.KindOf(err), Err: hint.With(wrapped, advice)}
}

// publish puts a task, whose locks are held, on disk and into its owner's indexes. The
// record comes last, because it is what makes the task visible.
func (d taskDir) publish(j job) error {
	r := j.Record
	if err := os.WriteFile(d.path(spareFile), make([]byte, len(r.encode())+spareRoom), 0o600); err != nil {
		return err
	}
	const heading = "# %s\n\nAccepted at %s, to run in %s:\n\n%s"
	if err := d.addHistory(heading, text.Escape(r.Label), timestamp(), r.Dir, quoted(r.Command)); err != nil {
		return err
	}

	owner := d.store().owner(r.Owner)
	if err := touch(owner.path(notesDir, r.ID)); err != nil {
		return err
	}
	if j.Place != "" {
		if err := touch(owner.path(queueDir, j.Place)); err != nil {
			return err
		}
	}
	if r.Key != "" {
		key := owner.path(keysDir, fileName(r.Key))
		os.Remove(key)
		if err := os.Symlink(r.ID, key); err != nil {
			return err
		}
		disk.SyncDir(owner.path(keysDir))
	}

	if err := d.save(r, recordFile+".new"); err != nil {
		return err
	}
	disk.SyncDir(d.store().dir)
	return nil
}

// addHistory adds a paragraph to the history.
func (d taskDir) addHistory(format string, args ...any) error {
	file, err := os.OpenFile(d.path(historyFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND|noFollow, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, format+"\n\n", args...)
	return errors.Join(err, file.Close())
}

func timestamp() string { return time.Now().UTC().Format(time.RFC3339) }

// quoted returns text as a Markdown code block that nothing in it can end.
func quoted(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n    ")
}
