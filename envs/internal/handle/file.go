// Package handle holds what the open files of every environment have in common.
package handle

import (
	"context"
	"io"
	"io/fs"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/sealed"
)

// ErrClosed is why a closed handle's calls fail.
var ErrClosed = fault.New(envs.ErrAborted, "%w", fs.ErrClosed)

// Source is an open file, without a position.
type Source interface {
	io.ReaderAt
	Stat() (envs.FileInfo, error)
	// ReadNext is one Read at an offset. Calls come one at a time.
	ReadNext(p []byte, offset int64) (int, error)
	// Release ends the handle's context with [ErrClosed], and frees it.
	Release()
}

type file struct {
	sealed.Marker
	life   context.Context
	path   string
	source Source

	mu       sync.Mutex
	position int64
}

// File returns an envs.File that works for as long as life does.
func File(life context.Context, path string, source Source) envs.File {
	return &file{life: life, path: path, source: source}
}

func (f *file) name(op string, err error) error {
	if err == nil || err == io.EOF {
		return err
	} else if ended := fault.Done(f.life); ended != nil {
		err = ended
	}
	return fault.Wrap(op, f.path, err)
}

func (f *file) Read(p []byte) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err = f.life.Err(); err == nil && len(p) > 0 {
		n, err = f.source.ReadNext(p, f.position)
	}
	f.position += int64(n)
	return n, f.name("read", err)
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		err = errNegative
	} else if err = f.life.Err(); err == nil && len(p) > 0 {
		n, err = f.source.ReadAt(p, offset)
	}
	return n, f.name("read", err)
}

var errNegative = fault.New(envs.ErrInvalid, "the offset is negative")

func (f *file) Seek(offset int64, whence int) (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.life.Err()
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += f.position
	case io.SeekEnd:
		var info envs.FileInfo
		info, err = f.Stat()
		offset += info.Size
	default:
		err = fault.New(envs.ErrInvalid, "%d is no whence", whence)
	}
	if err == nil && offset < 0 {
		err = errNegative
	} else if err == nil {
		f.position = offset
	}
	return f.position, f.name("seek", err)
}

func (f *file) Stat() (info envs.FileInfo, err error) {
	if err = f.life.Err(); err == nil {
		info, err = f.source.Stat()
	}
	return info, f.name("stat", err)
}

func (f *file) Close() error {
	f.source.Release()
	return nil
}
