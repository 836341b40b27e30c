// Package via holds what package transport and the root package both know of --via commands.
// The root package supplies the machine of --via-on, since transport cannot open an environment.
package via

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/internal/text"
)

// OneCopyAdvice is the hint for a command that runs its arguments several times at once.
const OneCopyAdvice = "the --via command must run one copy of its arguments, and print nothing else; " +
	"give srun --ntasks=1 and --nodes=1"

// A Machine runs --via commands. It is safe for concurrent use.
type Machine interface {
	// Start starts argv. The context covers only the start.
	Start(ctx context.Context, argv []string) (Process, error)
	// Lost reports whether the connection has ended.
	Lost() bool
	// LinkDown reports whether the link is lost for now, and is being resumed.
	LinkDown() bool
	// Close ends the connection and its commands.
	Close() error
}

// A Process is a running command. Read and Write are its stdout and stdin.
type Process interface {
	// Close ends the command, and interrupts Read, Write and the reading of Stderr.
	io.ReadWriteCloser
	// Stderr must be read to its end.
	Stderr() io.Reader
	// CloseWrite sends EOF.
	CloseWrite() error
	// Wait returns the exit code, once both outputs have been read.
	Wait() (code int, err error)
	// Abandon closes the command's input and output, and leaves it running until Close.
	Abandon()
}

// IsBufferedSrun reports whether command runs srun without the flag that turns its buffering off.
// Such an srun holds back output until a line ends, unless a variable says otherwise.
func IsBufferedSrun(command string) bool {
	words, _ := text.Split(command) // Package transport reports a malformed command.
	srun := slices.IndexFunc(words, func(word string) bool { return path.Base(word) == "srun" })
	return srun >= 0 && !slices.ContainsFunc(words[srun:], isUnbufferedFlag)
}

// isUnbufferedFlag reports whether word is --unbuffered, an abbreviation of it, or a group of
// short flags that includes -u.
func isUnbufferedFlag(word string) bool {
	if strings.HasPrefix(word, "--") {
		return strings.HasPrefix(word, "--unb")
	}
	const flagsWithoutValue = "EHOQXZlsv"
	letters, isFlag := strings.CutPrefix(word, "-")
	return isFlag && strings.HasPrefix(strings.TrimLeft(letters, flagsWithoutValue), "u")
}
