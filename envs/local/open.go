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
			if stat, statErr := os.Lstat(path); statErr == nil && opts.NoFollow && stat.Mode().Type() == os.ModeSymlink {
				err = notRegular(stat)
			}
			return err
		}
		visit, err := e.Enter(ctx)
		if err != nil {
			opened.Close()
			return err
		}
		release := sync.OnceFunc(func() {
			visit.Stop(handle.ErrClosed)
			opened.Close()
			visit.Leave()
		})
		context.AfterFunc(visit, release)
		file = handle.File(visit, path, openFile{opened, release})
		return nil
	})
	return file, err
}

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
