package envs

import (
	"path"
	"slices"
	"time"

	"github.com/awf/awf/envs/internal/hostpath"
)

// This file holds what a copy must allow for if one of its sides is Windows.

// windowsTick is the step in which Windows keeps a file's times.
const windowsTick = 100 * time.Nanosecond

// sharePerms reports whether a mode means the same in two environments. Windows shows every
// file as writable by all, and none as executable.
func sharePerms(a, b ExecutionEnv) bool {
	return styleOf(a) != hostpath.Windows && styleOf(b) != hostpath.Windows
}

// isRoot reports whether a clean absolute path has no directory above it.
func (s side) isRoot(file string) bool { return s.style.Join(file, "..") == s.style.Clean(file) }

// checkName fails if the side cannot hold an entry's name. It passes an entry below
// such a name, because the failure of a directory stands for all that it holds.
func (s side) checkName(entry string) error {
	err := s.style.Check(entry)
	if err == nil || s.style.Check(path.Dir(entry)) != nil {
		return nil
	}
	return &Error{Kind: ErrInvalid, Op: "copy to", Path: s.abs(entry), Err: err}
}

// fitToDestination fails the entries whose names the destination cannot hold, and takes them out of the listing
// before any call can take one for another path. It gives the others the times that the destination will keep.
func (c *copier) fitToDestination(source *listing) {
	if c.to.style != hostpath.Windows {
		return
	}
	for i, entry := range source.entries {
		source.entries[i].ModTime = entry.ModTime.Truncate(windowsTick)
		if err := c.to.checkName(entry.Path); err != nil {
			c.recordFailure(entry.Path, err)
		}
	}
	source.entries = slices.DeleteFunc(source.entries, func(e Entry) bool { return c.to.style.Check(e.Path) != nil })
	source.reindex()
}
