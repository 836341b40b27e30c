package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// keyedTasks decides, for one attempt, which task each key stands for. It is safe for concurrent use.
type keyedTasks struct {
	journal *journal

	mu      sync.Mutex
	locks   map[taskKey]*semaphore.Weighted // each is held while its key is being decided
	indexes map[Destination]*taskIndex
	// commands holds a hash of the command with which the attempt first asked for each task. It
	// is not kept by destination, since several may lead to one machine.
	commands map[keyAndID][sha256.Size]byte
}

type keyAndID struct{ key, id string }

func newKeyedTasks(j *journal) *keyedTasks {
	return &keyedTasks{
		journal:  j,
		locks:    map[taskKey]*semaphore.Weighted{},
		indexes:  map[Destination]*taskIndex{},
		commands: map[keyAndID][sha256.Size]byte{},
	}
}

// findOrStart frees the spec's key if its task is spent, and then calls start, which returns
// the key's task or a new one.
func (k *keyedTasks) findOrStart(
	ctx context.Context, at Destination, machine envs.ExecutionEnv, spec envs.TaskSpec, start func() (envs.Task, error),
) (envs.Task, error) {
	key := taskKey{at: at, key: spec.Key}
	lock, index := k.lockAndIndex(key)
	if lock.Acquire(ctx, 1) != nil {
		return envs.Task{}, context.Cause(ctx)
	}
	defer lock.Release(1)

	id, err := index.find(ctx, machine, spec.Owner, spec.Key)
	if err != nil {
		return envs.Task{}, err
	}
	if id != "" {
		err := k.discardIfSpent(ctx, machine, key, id)
		if err != nil && envs.KindOf(err) != envs.ErrNotFound {
			return envs.Task{}, err
		}
	}

	task, err := start()
	if err != nil {
		// The task may have started all the same.
		index.invalidate()
		return envs.Task{}, err
	}
	index.set(spec.Key, task.ID)
	return task, k.checkCommand(machine, spec, task)
}

func (k *keyedTasks) lockAndIndex(key taskKey) (*semaphore.Weighted, *taskIndex) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.locks[key] == nil {
		k.locks[key] = semaphore.NewWeighted(1)
	}
	if k.indexes[key.at] == nil {
		k.indexes[key.at] = &taskIndex{listing: semaphore.NewWeighted(1), ids: map[string]string{}}
	}
	return k.locks[key], k.indexes[key.at]
}

// discardIfSpent frees a key whose task did not succeed, or is to be redone.
func (k *keyedTasks) discardIfSpent(ctx context.Context, machine envs.Tasks, key taskKey, id string) error {
	key.at = k.journal.maskDestination(key.at)
	var redo bool
	k.journal.read(func(h *history) { redo = h.redone[key] })
	if !redo {
		task, err := machine.TaskOutput(ctx, id, envs.TaskOutputOptions{})
		if err != nil || task.State != envs.TaskDone || task.Outcome == envs.TaskSucceeded {
			return err
		}
	}
	return machine.DiscardTask(ctx, id, envs.DiscardTaskOptions{})
}

// checkCommand fails if the attempt has asked for this task with another command. A task of an
// earlier attempt gets only a warning, since a script may well hold a time or a temporary path.
func (k *keyedTasks) checkCommand(machine envs.ExecutionEnv, spec envs.TaskSpec, task envs.Task) error {
	line := commandLine(spec.Command)
	command := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", line, envs.Abs(machine, spec.Command.Dir), spec.Command.Env))
	which := keyAndID{key: spec.Key, id: task.ID}

	k.mu.Lock()
	first, asked := k.commands[which]
	if !asked {
		k.commands[which] = command
	}
	k.mu.Unlock()

	if asked && command != first {
		err := fmt.Errorf("the key %q already stands for a task with another script, directory or variables: `%s`",
			spec.Key, text.Label(k.journal.secrets.Mask(task.Command)))
		return hint.With(&envs.Error{Kind: envs.ErrInvalid, Err: err}, "give each task a key of its own")
	}
	// A task's record holds U+FFFD for each byte that is not UTF-8, as a conversion to runes does.
	if !asked && task.Command != string([]rune(line)) {
		const format = "warning: the key %q stands for task %s, which an earlier attempt started with " +
			"another script; to run the new script, change the key"
		k.journal.note(Event{Type: EventLog, Text: fmt.Sprintf(format, spec.Key, task.ID)})
	}
	return nil
}

// A taskIndex knows the ids of a run's keyed tasks at one destination. It lists them once, since
// a list takes time for every task on the machine.
type taskIndex struct {
	listing *semaphore.Weighted

	mu     sync.Mutex
	listed bool
	ids    map[string]string // by key
}

// find returns the id of a key's task, or "". The task may have been deleted since.
func (x *taskIndex) find(ctx context.Context, machine envs.Tasks, owner, key string) (string, error) {
	if x.listing.Acquire(ctx, 1) != nil {
		return "", context.Cause(ctx)
	}
	defer x.listing.Release(1)

	// Callers wait their turn above, where they can be cancelled. Holding mu during the list
	// keeps it from overwriting a newer id.
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.listed {
		return x.ids[key], nil
	}
	tasks, err := machine.ListTasks(ctx, owner)
	if err != nil {
		return "", err
	}
	for _, task := range tasks {
		x.ids[task.Key] = task.ID
	}
	x.listed = true
	return x.ids[key], nil
}

func (x *taskIndex) set(key, id string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.ids[key] = id
}

// invalidate makes the next call of find list the tasks again.
func (x *taskIndex) invalidate() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.listed = false
}
