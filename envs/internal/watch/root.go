package watch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/awf/awf/envs"
)

// A root is one target and its snapshot.
type root struct {
	*Monitor
	target envs.WatchTarget
	// real is where the target's path leads, without links.
	real string
	top  entry
	// If the target is a file or is missing, anchor watches the nearest directory above
	// it. awaited is the name in that directory that leads to the target.
	anchor  subscription
	awaited string
}

// checkAccess fails for a target that is there but could never show a change.
func checkAccess(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		var dir *os.File
		dir, err = os.Open(path + "/.")
		if err == nil {
			dir.Close()
		}
	}
	if absent(err) {
		return nil
	}
	return err
}

// check compares the target itself with the snapshot, and if deep all beneath it.
func (r *root) check(deep bool) {
	// A path that keeps changing is left to the next interval.
	const attempts = 8
	for range attempts {
		real, above := locate(r.target.Path)
		moved := real != r.real
		r.real = real
		r.moveAnchor(above)
		r.compare(&r.top, nil, "", deep || moved)
		if r.polling() || r.kernel.needsPolling || r.isWatched() && r.stillAt(real, above) {
			return
		}
	}
}

// isWatched is false if the directory to watch was gone for a moment. It may be back with the
// same inode, and nothing above it is watched that would tell.
func (r *root) isWatched() bool {
	if r.top.dir != nil {
		return !r.top.dir.watch.inactive()
	}
	return !r.anchor.inactive()
}

// stillAt is false if the path changed before the kernel was watching it.
func (r *root) stillAt(real, above string) bool {
	realNow, aboveNow := locate(r.target.Path)
	return realNow == real && aboveNow == above && (above != real || leadsTo(real, r.top.id))
}

func (r *root) moveAnchor(above string) {
	if r.polling() || above == r.real {
		r.anchor.cancel()
		return
	}
	now, err := readStamp(above)
	if err != nil {
		return
	}
	r.awaited, _, _ = strings.Cut(strings.TrimPrefix(r.real[len(above):], "/"), "/")
	r.kernel.subscribe(&r.anchor, r, above, now.id)
}

func (r *root) changed(name string) {
	if name != r.awaited {
		return
	}
	if filepath.Base(r.real) == name {
		r.found.add(r.target.Path)
	}
	r.check(false)
}

func (r *root) evicted() { r.check(false) }

// maxLinks is how many dangling links locate follows, as a kernel would.
const maxLinks = 40

// locate returns where path leads or would lead, and the deepest directory that
// exists on the way there, which may be the same.
func locate(path string) (real, dir string) {
	var rest string
	for links := 0; ; {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			if info, err := os.Stat(real); err == nil && info.IsDir() {
				return filepath.Join(real, rest), real
			}
			return filepath.Join(real, rest), filepath.Dir(real)
		}
		parent := filepath.Dir(path)
		if to, err := os.Readlink(path); err == nil && links < maxLinks {
			links++
			if !filepath.IsAbs(to) {
				from, _ := locate(parent)
				to = filepath.Join(from, to)
			}
			path = filepath.Clean(to)
			continue
		}
		if parent == path {
			return filepath.Join(path, rest), path
		}
		rest = filepath.Join(filepath.Base(path), rest)
		path = parent
	}
}

// missingOrForbidden reports whether err says that a path is missing or forbidden. Those are
// states of the tree, whereas any other error is a failure to look at it.
func missingOrForbidden(err error) bool { return absent(err) || errors.Is(err, fs.ErrPermission) }
