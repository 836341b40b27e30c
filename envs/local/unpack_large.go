package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/chunk"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/owners"
	"github.com/awf/awf/envs/internal/pack"
	"github.com/awf/awf/envs/internal/partial"
)

// assembly is a large file, and the way to fill it.
type assembly struct {
	partial.File
	onlyIf map[string]envs.Condition
	fill   partial.Fill
}

// unpackLarge stores a large file at or below root. Under a condition it says what it has stored.
func (e *env) unpackLarge(ctx context.Context, root string, assembly assembly) (*envs.Stored, error) {
	source := assembly.Source
	entry := pack.Entry{
		Path: assembly.Path, Mode: source.Mode & permissionBits, ModTime: source.ModTime, UID: source.UID,
	}
	if os.Geteuid() == 0 {
		entry.Mode = owners.ModeUnderRoot(entry.Mode, source.UID)
	}
	onlyIf := conditionFor(envs.UnpackOptions{If: assembly.onlyIf}, entry.Path)
	opts := replaceOptionsFor(entry, assembly.NoPerms, onlyIf)
	if entry.Path == "." {
		r, err := e.replaceFile(ctx, root, opts)
		if err != nil {
			return nil, err
		}
		err = assemble(ctx, r, "", assembly)
		return withSource(r.stored, entry, source.Size), err
	}
	if !isWithinTree(entry) {
		return nil, fault.New(envs.ErrInvalid, "%q is not within the tree", entry.Path)
	}
	if err := checkEntryName(root, entry.Path); err != nil {
		return nil, fault.Wrap("unpack", path.Join(root, entry.Path), err)
	}
	stored, err := e.assembleEntry(ctx, root, opts, assembly)
	return withSource(stored, entry, source.Size), fault.Wrap("unpack", path.Join(root, entry.Path), err)
}

func (e *env) assembleEntry(
	ctx context.Context, root string, opts replaceOptions, assembly assembly,
) (*envs.Stored, error) {
	tree, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	if err := checkRootID(tree, assembly.onlyIf["."].Info); err != nil {
		return nil, err
	}
	dir, err := openDirWithin(tree, path.Dir(assembly.Path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()

	giveBack := borrowDir(dir)
	defer giveBack()
	r := e.replaceEntry(ctx, dir, path.Base(assembly.Path), opts)
	err = assemble(ctx, r, root+"/"+path.Dir(assembly.Path), assembly)
	return r.stored, err
}

// checkRootID fails if tree is not the directory that was seen, as after an unmount. The mode
// is not compared, since another file's assembly may have borrowed the directory.
func checkRootID(tree *os.Root, seen *envs.FileInfo) error {
	if seen == nil || seen.ID == (envs.FileID{}) {
		return nil
	}
	stat, err := tree.Lstat(".")
	if err == nil && fileID(stat) != seen.ID {
		return errChanged
	}
	return err
}

// assemble has a partial file filled, and commits it. Relative paths of r start at dir.
func assemble(ctx context.Context, r *replacement, dir string, assembly assembly) error {
	if err := pathStyle.Check(path.Base(assembly.PartialName)); err != nil {
		return err
	}
	var slots partialSlots
	draft, err := r.placeDraft(func(fsys namespace, dir string) (*draft, error) {
		slots = partialSlots{fsys: fsys, path: dir + "/" + path.Base(assembly.PartialName)}
		return slots.take()
	})
	if err != nil {
		return err
	}
	defer draft.discard()

	opened := partial.Opened{Path: draft.path}
	if !filepath.IsAbs(draft.path) {
		opened.Path = dir + "/" + path.Base(draft.path)
	}
	opened.Size, err = limitSize(draft.File, assembly.Source.Size)
	if err != nil {
		return err
	}
	filled, err := assembly.fill(ctx, opened)
	if err != nil {
		// A worker may learn of a lost link only after the next copy has done the job.
		draft.keep = assembly.Large && isSameFile(r.old, r.current())
		return err
	}
	if !draft.isStillAtPath() {
		return fault.New(envs.ErrNotFound, "its partial file was removed, perhaps by another copy that is under way")
	}
	if !filled.Whole {
		return nil
	}
	if err := verifyPartial(ctx, draft.File, assembly.File, filled); err != nil {
		draft.keep = assembly.Large && ctx.Err() != nil && isSameFile(r.old, r.current())
		return err
	}
	if err := commitPartial(r, draft); err != nil {
		return err
	}
	slots.removeAbandoned()
	return nil
}

// verifyPartial reads a filled partial file back to compare its sum. It syncs a large one meanwhile.
func verifyPartial(ctx context.Context, content *os.File, file partial.File, filled partial.Filled) error {
	// The file may end in a hole.
	if err := content.Truncate(file.Source.Size); err != nil {
		return err
	}
	var syncing errgroup.Group
	if file.Large {
		syncing.Go(content.Sync)
	}
	query := chunk.Query{Scheme: chunk.Scheme{Seed: filled.Seed}, Spans: []chunk.Span{{Length: file.Source.Size}}}
	list, readErr := cutFile(ctx, content, query)
	syncErr := syncing.Wait()
	switch {
	case readErr != nil:
		return readErr
	case syncErr != nil:
		return syncErr
	case list.Sum != filled.Sum:
		reason := errors.New("it differs from its source")
		return &envs.Error{Kind: envs.ErrInvalid, Op: partial.OpVerify, Path: content.Name(), Err: reason}
	}
	return nil
}

// limitSize cuts off what a file has beyond limit, and returns its size.
func limitSize(file *os.File, limit int64) (int64, error) {
	stat, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if stat.Size() > limit {
		return limit, file.Truncate(limit)
	}
	return stat.Size(), nil
}

// isSameFile is os.SameFile for files that may not exist.
func isSameFile(a, b fs.FileInfo) bool {
	return a == nil && b == nil || os.SameFile(a, b)
}

// commitPartial commits a draft that was not made by r, and has taken long to fill.
func commitPartial(r *replacement, filled *draft) error {
	r.old = r.current()
	if r.followsUmask() {
		// Only a new file shows what the umask and the directory's default ACL allow.
		probe, err := r.newDraft()
		if err != nil {
			return err
		}
		stat, err := probe.Stat()
		probe.discard()
		if err != nil {
			return err
		}
		r.mode = stat.Mode()
		r.keepMode = false
	}
	return r.commit(filled)
}
