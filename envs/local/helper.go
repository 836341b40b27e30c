//go:build unix

package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/awf/awf/envs/internal/tasks"
	"github.com/awf/awf/internal/proc"
)

// RunHelper is the main function of the processes that an environment starts from
// [Options.Helper] to supervise tasks and to stop orphaned commands. Args are the
// program's arguments without its name. If they ask for no such process, RunHelper
// does nothing and reports false; otherwise the program must exit with the code.
func RunHelper(args []string) (exitCode int, handled bool) {
	if len(args) == 0 {
		return 0, false
	}
	verb := strings.TrimPrefix(args[0], proc.HelperPrefix)
	operands := args[1:]
	var err error
	failureCode := 1
	switch {
	case verb == "supervise" && len(operands) == 1:
		err = tasks.Supervise(operands[0])
	case verb == "guard" && len(operands) == 1:
		err = guardTask(operands[0])
	case verb == "sweep" && len(operands) == 0:
		proc.RunGuard(os.Stdin, proc.Stop)
	case verb == "gate" && len(operands) >= 2:
		// Gate returns only if the command cannot run. The codes are a shell's.
		err = tasks.Gate(operands[0], operands[1:])
		failureCode = 126
		if errors.Is(err, fs.ErrNotExist) {
			failureCode = 127
		}
	default:
		return 0, false
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "awf-worker: %v\n", err)
		return failureCode, true
	}
	return 0, true
}

// guardTask kills a task's session if the task's supervisor dies.
func guardTask(session string) error {
	id, err := strconv.Atoi(session)
	if err != nil || id <= 1 {
		return fmt.Errorf("%q is no session", session)
	}
	proc.RunGuard(os.Stdin, proc.Kill, id)
	return nil
}
