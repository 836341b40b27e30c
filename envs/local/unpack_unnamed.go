package local

import (
	"context"
	"os"
	"path"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/pack"
)

// storeFile gives name, in the open parent, the content of the stream's current entry.
//
// A directory that has only just been made holds no old version and no abandoned draft. There a
// file is filled while it has no name, and then linked into place. That is as atomic as renaming
// a draft, and takes half the system calls, since there is nothing to lock or to clean up.
func (u *treeUnpacker) storeFile(ctx context.Context, name string, entry pack.Entry) envs.Change {
	opts := replaceOptionsFor(entry, u.opts.NoPerms, conditionFor(u.opts, entry.Path))
	unnamed := u.openUnnamed(path.Dir(entry.Path))
	if unnamed == nil {
		return unpackContent(u.stream, entry, u.env.replaceEntry(ctx, u.parent, name, opts))
	}
	defer unnamed.Close()

	change := envs.Change{Path: entry.Path}
	change.Size, change.Err = u.stream.Finish(unnamed)
	if change.Err != nil || linkUnnamed(unnamed, u.parentFile, name, entry) == nil {
		return change
	}

	// Another writer has taken the name, or the system cannot link such a file.
	u.needsDrafts = true
	change.Err = u.env.replaceEntry(ctx, u.parent, name, opts).run(func(draft *os.File) error {
		return copyOver(draft, 0, unnamed)
	})
	return change
}

// openUnnamed returns a file without a name in the open parent, whose path is dir, or nil if
// a draft must be used.
func (u *treeUnpacker) openUnnamed(dir string) *os.File {
	// Some versions of Linux do not apply the umask to such a file.
	if u.needsDrafts || !u.newDirs[dir] || u.opts.If != nil || u.opts.NoPerms {
		return nil
	}
	var file *os.File
	var err error
	if u.parentFile == nil {
		u.parentFile, err = u.parent.Open(".")
	}
	if err == nil {
		file, err = createUnnamed(u.parentFile)
	}
	u.needsDrafts = err != nil
	return file
}
