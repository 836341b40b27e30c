package local

import (
	"context"
	"io"
	"os"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/handle"
)

func (e *env) Open(ctx context.Context, path string, opts envs.OpenOptions) (file envs.File, err error) {
	err = e.onPath(ctx, "open", path, func(_ context.Context, path string) error {
		flag := os.O_RDONLY
		if opts.NoFollow {
			flag |= openNoFollow
		}
		opened, _, err := openRegular(path, flag)
		if err != nil {
			// Each system refuses a link with an errno of its own.
			stat, statErr := os.Lstat(path)
			if opts.NoFollow && statErr == nil && stat.Mode().Type() == os.ModeSymlink {
				return notRegular(stat)
			}
			return err
		}

		// The file outlives this call, so it is an operation of its own.
		op, err := e.Enter(ctx)
		if err != nil {
			opened.Close()
			return err
		}
		release := sync.OnceFunc(func() {
			op.Stop(handle.ErrClosed)
			opened.Close()
			op.Leave()
		})
		context.AfterFunc(op, release)
		file = handle.File(op, path, openFile{File: opened, release: release})
		return nil
	})
	return file, err
}

// openFile is what package handle needs of a file.
type openFile struct {
	*os.File
	release func()
}

func (f openFile) Release() { f.release() }

func (f openFile) ReadNext(p []byte, offset int64) (int, error) {
	n, err := f.ReadAt(p, offset)
	if n > 0 && err == io.EOF {
		err = nil
	}
	return n, err
}

func (f openFile) Stat() (envs.FileInfo, error) {
	stat, err := f.File.Stat()
	if err != nil {
		return envs.FileInfo{}, err
	}
	return fileInfo(f.Name(), stat), nil
}
