package envs

import (
	"context"
	"time"

	"github.com/awf/awf/envs/internal/sealed"
)

// Tasks is the part of an [ExecutionEnv] that runs commands in the background. A
// task runs whether or not anyone is connected, with its output and outcome on its
// machine's disk. It never runs twice, and closing an environment does not stop it.
type Tasks interface {
	// StartTask returns once the task is on disk, and running unless it has to
	// queue. A refused start leaves nothing behind. [Foreground] makes it wait.
	StartTask(ctx context.Context, spec TaskSpec) (Task, error)

	// ListTasks returns the tasks of an owner, or with "" of all, oldest first.
	// Records that cannot be read are in every list.
	ListTasks(ctx context.Context, owner string) ([]Task, error)

	// TaskOutput returns a task's state and a bounded piece of its output.
	TaskOutput(ctx context.Context, id string, opts TaskOutputOptions) (TaskSnapshot, error)

	// ReadTask passes a task's output to deliver, which must not keep data, and
	// returns the task. The offsets jump where the log's cap has left a gap.
	ReadTask(ctx context.Context, id string, opts ReadTaskOptions,
		deliver func(offset int64, data []byte) error) (Task, error)

	// TaskInput writes at most 64 KiB to a running task, as it is, waiting for the
	// task to take it. Input that is cancelled may have been written.
	TaskInput(ctx context.Context, id string, input TaskInput) error

	// ResizeTask sets the size of a task's terminal, and makes its program redraw.
	ResizeTask(ctx context.Context, id string, size TerminalSize) error

	// AttachTask sets the size of a running task's terminal, and returns what that shows. A task
	// that was started with a forwarded SSH agent uses this connection's from then on. It fails
	// with [ErrUnsupported] if the awf that started the task keeps no screen.
	AttachTask(ctx context.Context, id string, size TerminalSize) (TaskScreen, error)

	// StopTask sends TERM to a task's whole POSIX session, then KILL after 2 seconds,
	// and returns when all is gone. It dequeues a queued task, and leaves a
	// finished one as it is.
	StopTask(ctx context.Context, id string) (Task, error)

	// DiscardTask stops a task, hides it from lists and frees its key.
	DiscardTask(ctx context.Context, id string, opts DiscardTaskOptions) error

	// PruneTasks deletes the tasks that ended at least age ago, and counts them.
	PruneTasks(ctx context.Context, age time.Duration) (int, error)

	// Notifications returns an owner's tasks that have ended, other than by being
	// stopped, and are not acknowledged; each with up to 2 KiB of its last output.
	Notifications(ctx context.Context, owner string) ([]TaskSnapshot, error)

	// Acknowledge withdraws a task's notification.
	Acknowledge(ctx context.Context, id string) error

	// Helper returns the path, on the machine, of awf's own executable there.
	Helper(ctx context.Context) (string, error)

	sealed.Interface
}

// TaskSpec says what task to start.
type TaskSpec struct {
	// Command is at most 64 KiB. Its timeout starts when it leaves the queue.
	Command Command
	// Label, of at most 80 bytes, is required.
	Label string
	// Owner names the queue and the notifications that it belongs to; "cli" by default.
	Owner string
	// Key, unless empty, makes a second start by the same owner return the first task.
	Key string
	// Terminal, unless nil, runs it on a terminal of that size.
	Terminal *TerminalSize
	// TerminalSettings adjusts that terminal, as in [StartOptions].
	TerminalSettings string
	// NoStdin gives it no input.
	NoStdin bool
	// Unqueued, like Terminal, starts it at once and keeps it out of MaxRunning's count.
	Unqueued bool
	// MaxRunning makes it wait until fewer of its owner's earlier tasks run. The
	// default is the machine's AWF_MAX_TASKS, or 16. At most 256 may wait.
	MaxRunning int
	// MaxLog is how many bytes of output to keep, by default 1 GiB. Past that,
	// the start and the most recent part are kept.
	MaxLog int64
	// Foreground, unless nil, makes the command a task only if it turns out to take long.
	Foreground *Foreground `json:",omitempty"`
}

// Foreground makes [Tasks.StartTask] run a command at once and wait for it, in one round
// trip. The command has no input, key or terminal. As with Exec, it is over when its first
// process exits: what it leaves in the background runs on, and that output is dropped.
//
// A command that ends in time is returned as done, and is never listed or notified. One
// that outlasts the wait, the context or the connection goes on as a task, which is
// returned without an error. On a machine that cannot keep tasks, it is stopped instead.
type Foreground struct {
	// Wait is how long to wait for the command's end.
	Wait time.Duration
	// MaxBytes and MaxLines are how much output the caller can show, with control characters
	// escaped. A command that ends in time with more stays on disk as a discarded task, so
	// that its log can be read. Otherwise its ID and LogPath are empty.
	MaxBytes, MaxLines int
}

// TaskState is where a task is in its life.
type TaskState string

// The states of a task, and of a record that cannot be read.
const (
	TaskQueued  TaskState = "queued"
	TaskRunning TaskState = "running"
	TaskDone    TaskState = "done"
	TaskDamaged TaskState = "damaged"
	TaskNewer   TaskState = "newer" // a later awf wrote it
)

// TaskOutcome is how a task ended.
type TaskOutcome string

// The outcomes of a task.
const (
	TaskSucceeded   TaskOutcome = "succeeded"
	TaskFailed      TaskOutcome = "failed"
	TaskStopped     TaskOutcome = "stopped"
	TaskTimedOut    TaskOutcome = "timed-out"
	TaskInterrupted TaskOutcome = "interrupted" // its supervisor was killed, as by a reboot
)

// Task describes a task.
type Task struct {
	// ID is "b_" and eight hex digits.
	ID                string
	Label, Owner, Key string
	// Command is the script, or the argv as a shell line.
	Command, Dir string
	Terminal     bool

	State   TaskState
	Outcome TaskOutcome
	// Exit has the code -1 unless the command has exited.
	Exit Exit
	// Reason says why it waits, why it failed without exiting, or what is wrong
	// with its record.
	Reason string
	// Warning, from StartTask alone, says that the machine may kill it at logout, or with a Slurm job,
	// or that the login shell has failed.
	Warning string

	// The times are zero until those things have happened.
	Accepted, Started, LastOutput, Ended time.Time
	// OutputSize counts all bytes so far, also those that the cap has dropped.
	OutputSize int64
	LogPath    string

	// Tail, from StartTask with a [Foreground] alone, is the end of the output so far, bounded
	// like that of a [TaskSnapshot]. It starts at TailOffset.
	Tail       string `json:",omitempty"`
	TailOffset int64  `json:",omitempty"`
}

// TaskOutputOptions adjusts [Tasks.TaskOutput].
type TaskOutputOptions struct {
	// From leaves out the output before this offset.
	From int64
	// Head takes the start of the rest, not its end.
	Head bool
	// Wait is how long to wait for the task's end, or for a line after From that
	// matches the regular expression Until.
	Wait  time.Duration
	Until string
}

// TaskSnapshot is a task and at most 2,000 lines and 50 KiB of its output.
type TaskSnapshot struct {
	Task
	// Output is cut on UTF-8 boundaries. It starts at Offset and ends at Next.
	Output       []byte
	Offset, Next int64
	// Truncated says that there is other output after TaskOutputOptions.From.
	Truncated bool
	// Matched says that a line matched TaskOutputOptions.Until.
	Matched bool
}

// TaskScreen is what a task's terminal shows.
type TaskScreen struct {
	// Drawing brings a terminal of the same size, in its default modes, into the same state: the
	// recent lines that have scrolled away, both screens, the cursor and the modes.
	Drawing []byte
	// Next is the offset of the output that follows.
	Next int64
}

// ReadTaskOptions adjusts [Tasks.ReadTask].
type ReadTaskOptions struct {
	// From is the offset to start at.
	From int64
	// Follow goes on until the task has ended.
	Follow bool
}

// TaskInput is something to write to a task.
type TaskInput struct {
	Data []byte
	// EOF closes its input after Data, for good. On a terminal it types Ctrl-D.
	EOF bool
}

// DiscardTaskOptions adjusts [Tasks.DiscardTask].
type DiscardTaskOptions struct {
	// Delete removes its files too.
	Delete bool
}
