package envs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/awf/awf/envs/internal/hostpath"
)

// FS returns the tree at root as an [fs.FS], which is also a StatFS, ReadDirFS,
// ReadFileFS and ReadLinkFS. Its calls run under ctx. Like [os.DirFS], it
// follows links wherever they lead.
func FS(ctx context.Context, env ExecutionEnv, root string) fs.FS {
	return &treeFS{ctx: ctx, env: env, root: Abs(env, root)}
}

type treeFS struct {
	ctx  context.Context
	env  ExecutionEnv
	root string
}

// onName calls an operation on a name of the tree, with io/fs's rules for names and errors.
func onName[T any](t *treeFS, op, name string, call func(context.Context, Files, string) (T, error)) (T, error) {
	if !fs.ValidPath(name) || hostpath.OfAbs(t.root).Check(name) != nil {
		var none T
		return none, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	result, err := call(t.ctx, t.env, path.Join(t.root, name))
	if err == nil {
		return result, nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		err = &Error{Kind: e.Kind, Err: e.Err} // The PathError names the operation and the file.
	}
	return result, &fs.PathError{Op: op, Path: name, Err: err}
}

func (t *treeFS) ReadFile(name string) ([]byte, error)   { return onName(t, "read", name, ReadFile) }
func (t *treeFS) ReadLink(name string) (string, error)   { return onName(t, "readlink", name, ReadLink) }
func (t *treeFS) Stat(name string) (fs.FileInfo, error)  { return t.stat(name, true) }
func (t *treeFS) Lstat(name string) (fs.FileInfo, error) { return t.stat(name, false) }

func (t *treeFS) stat(name string, follow bool) (fs.FileInfo, error) {
	return onName(t, "stat", name, func(ctx context.Context, env Files, path string) (fs.FileInfo, error) {
		return asFSInfo(env.Stat(ctx, path, StatOptions{Follow: follow}))
	})
}

func (t *treeFS) ReadDir(name string) ([]fs.DirEntry, error) {
	infos, err := onName(t, "readdir", name, List)
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		entries[i] = fs.FileInfoToDirEntry(fsInfo{info})
	}
	return entries, err
}

func (t *treeFS) Open(name string) (fs.File, error) {
	return onName(t, "open", name, func(ctx context.Context, env Files, path string) (fs.File, error) {
		file, err := env.Open(ctx, path, OpenOptions{})
		if KindOf(err) == ErrIsDirectory {
			return &fsDir{tree: t, name: name}, nil
		}
		if err != nil {
			return nil, err
		}
		return fsFile{file}, nil
	})
}

type fsFile struct{ File }

func (f fsFile) Stat() (fs.FileInfo, error) { return asFSInfo(f.File.Stat()) }

type fsDir struct {
	tree   *treeFS
	name   string
	unread []fs.DirEntry // nil until listed
}

func (d *fsDir) Stat() (fs.FileInfo, error) { return d.tree.Stat(d.name) }
func (d *fsDir) Close() error               { return nil }

func (d *fsDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.name, Err: ErrIsDirectory}
}

func (d *fsDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if d.unread == nil {
		entries, err := d.tree.ReadDir(d.name)
		if err != nil {
			return nil, err
		}
		d.unread = entries
	}
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	page := d.unread[:n:n]
	d.unread = d.unread[n:]
	return page, nil
}

type fsInfo struct{ info FileInfo }

func asFSInfo(info FileInfo, err error) (fs.FileInfo, error) {
	if err != nil {
		return nil, err
	}
	return fsInfo{info}, nil
}

func (i fsInfo) Name() string       { return i.info.Name }
func (i fsInfo) Size() int64        { return i.info.Size }
func (i fsInfo) Mode() fs.FileMode  { return i.info.Mode }
func (i fsInfo) ModTime() time.Time { return i.info.ModTime }
func (i fsInfo) IsDir() bool        { return i.info.Mode.IsDir() }
func (i fsInfo) Sys() any           { return i.info }
