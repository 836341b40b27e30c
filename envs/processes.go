package envs

import (
	"context"
	"io"
	"time"

	"github.com/awf/awf/envs/internal/sealed"
)

// Processes is the part of an [ExecutionEnv] that runs commands.
//
// Each command leads a POSIX session of its own. Cancelling its context, its timeout,
// closing its scope and a lost connection all stop it: every process of the
// session gets TERM, then KILL after 2 seconds; on a terminal, HUP comes first.
// What a command that ended by itself left running is left alone, and its further
// output is discarded.
type Processes interface {
	// Start starts a command, which runs until it ends or ctx is done.
	Start(ctx context.Context, cmd Command, opts StartOptions) (Process, error)

	// Exec runs a command to its end. A non-zero exit is a result, not an error.
	// After a timeout the result still holds the output so far.
	Exec(ctx context.Context, cmd Command, opts ExecOptions) (Result, error)

	sealed.Interface
}

// Command says what to run. It has either Argv or Script.
type Command struct {
	// Argv is a program and its arguments, passed literally. A name without a
	// slash is looked up in the command's own PATH.
	Argv []string
	// Script is run by bash -c, or sh -c where there is no bash; never by the
	// login shell. On Windows it is run by [Info.Shell]: bash, PowerShell or cmd.
	Script string
	// Dir is the working directory, by default the scope's.
	Dir string
	// Env adds to or overrides the inherited variables.
	Env map[string]string
	// CleanEnv inherits no variables.
	CleanEnv bool
	// Login inherits the variables of the user's interactive login shell, which
	// are captured once for an environment. If that shell is bash, a Script also gets
	// the functions that it names. If the shell fails, commands get the variables of a
	// non-interactive login or else the environment's own, and the first is preceded by a warning.
	Login bool
	// Timeout, unless zero, stops the command with [ErrTimeout].
	Timeout time.Duration
}

// Signal is a signal's name without "SIG". Numbers differ between machines.
type Signal string

// Common signals. Any other name that the machine knows works too.
const (
	SignalHUP  Signal = "HUP"
	SignalINT  Signal = "INT"
	SignalQUIT Signal = "QUIT"
	SignalKILL Signal = "KILL"
	SignalTERM Signal = "TERM"
)

// Exit is how a command ended.
type Exit struct {
	// Code is the exit code, or as in a shell 128 plus the number of the signal.
	// It is -1 when unknown, which comes with an error.
	Code int
	// Signal is the signal that killed the command, if one did.
	Signal Signal
}

// OK reports whether the command exited with code 0.
func (e Exit) OK() bool { return e.Code == 0 }

// StartOptions adjusts [Processes.Start].
type StartOptions struct {
	// MergeStderr sends stderr to stdout, in the order written.
	MergeStderr bool
	// Terminal, unless nil, runs the command on a pseudo-terminal of this size. All
	// its output is then on Stdout, with the echo of its input. TERM is
	// xterm-256color unless [Command.Env] sets it. Under an SSH server, SSH_TTY names it.
	Terminal *TerminalSize
	// TerminalSettings adjusts that terminal, with words such as "erase=8 echo=0". The names
	// are those of stty(1), and one that the machine lacks is skipped. A flag is 0 or 1, a
	// key is its byte or 255 for none, and "speed" is in baud.
	TerminalSettings string
}

// TerminalSize is a terminal's size in characters, up to 65,535 each way. Zero stands for
// 24 rows, or 80 columns.
type TerminalSize struct {
	Rows, Cols int
}

// Process is a running command. A slow reader slows it down and loses nothing.
type Process interface {
	// Stdin is the command's input. Closing it sends EOF; on a terminal it types
	// the EOF character, which like Ctrl-D ends only one reader's input.
	Stdin() io.WriteCloser

	// Stdout and Stderr are its output. They reach EOF once the command's first
	// process has exited and all that it wrote has been read, even if a child
	// still holds them. If the command is cancelled or the connection lost they
	// end with that error instead. Closing one breaks the command's pipe, or hangs
	// up its terminal, when it next writes.
	Stdout() io.ReadCloser
	Stderr() io.ReadCloser

	// Signal signals the command's process group or, on a terminal, the group in
	// the foreground. It does nothing to a command that has ended.
	Signal(ctx context.Context, sig Signal) error

	// Resize changes the size of the command's terminal; without one it fails with
	// [ErrInvalid]. It does nothing to a command that has ended.
	Resize(ctx context.Context, size TerminalSize) error

	// Wait reports the exit after the last byte of output, so the output must be
	// read or closed. It returns an error only if the command did not end by
	// itself. It may be called more than once.
	Wait() (Exit, error)

	sealed.Interface
}

// Stream names one of a command's two outputs.
type Stream string

// A command's outputs.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// ExecOptions adjusts [Processes.Exec].
//
// Output that goes to no writer and no callback is kept in the [Result]: up to
// 256 MiB of a stream, past which the command is stopped with [ErrTooLarge]. If
// a reader, writer or callback fails, the command is stopped with [ErrCallback].
type ExecOptions struct {
	// Stdin is the command's input, by default none. A Read that is blocked when
	// the command ends is not waited for.
	Stdin io.Reader
	// Stdout and Stderr receive the output as it comes. They and OnOutput are
	// called one at a time.
	Stdout, Stderr io.Writer
	// OnOutput receives both outputs as they come. It must not keep data.
	OnOutput func(stream Stream, data []byte) error
	// MergeStderr sends stderr to stdout, in the order written.
	MergeStderr bool
	// Tail keeps only the end of each output in the Result. The rest never
	// leaves the machine, unless a writer or OnOutput asks for it too.
	Tail Tail
	// Spill names a private file on the machine that receives all the output.
	Spill string
}

// Tail bounds kept output. The zero value keeps everything.
type Tail struct {
	// Bytes is at most 1 MiB, which is also its default when only Lines is set.
	// The cut falls on a UTF-8 boundary.
	Bytes int
	Lines int
}

// Result is the outcome of [Processes.Exec].
type Result struct {
	Exit
	// Stdout and Stderr hold the output that was kept.
	Stdout, Stderr []byte
	// StdoutDropped and StderrDropped count the bytes that came before a tail.
	StdoutDropped, StderrDropped int64
}
