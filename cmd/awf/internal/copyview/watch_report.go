package copyview

import (
	"fmt"
	"slices"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// maxNamed is the most changes of one pass that are printed by name.
const maxNamed = 20

// printChanges names what a pass has copied and deleted. It prints nothing, and reports
// false, if that is too much.
func (j *Job) printChanges(changes []envs.Change) bool {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c envs.Change) bool {
		return c.Err != nil || c.Action == envs.ActionCopied && c.Path == "." && c.Size == 0
	})
	if len(changes) > maxNamed {
		return false
	}
	for _, c := range changes {
		fmt.Fprintf(j.Stdout, "%-7s %s\n", c.Action, text.Escape(c.Path))
	}
	return true
}

// recentWarnings keeps a watch from repeating, pass after pass, a failure that lasts.
// The zero value, which is that of any other job, holds nothing back.
type recentWarnings struct {
	lastPass, thisPass map[string]bool
}

func (w *recentWarnings) beginPass() {
	w.lastPass = w.thisPass
	w.thisPass = map[string]bool{}
}

// repeats notes a warning, and reports whether the last pass gave it too.
func (w *recentWarnings) repeats(warning string) bool {
	if w.thisPass == nil {
		return false
	}
	w.thisPass[warning] = true
	return w.lastPass[warning]
}
