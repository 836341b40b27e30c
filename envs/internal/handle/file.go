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
	// ReadNext is like io.Reader's Read, at the given offset. It is never called
	// concurrently.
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

// File returns an envs.File that reads from source. Its methods fail once life is done.
func File(life context.Context, path string, source Source) envs.File {
	return &file{life: life, path: path, source: source}
}

// wrap adds the operation and the path to err. If the file's life has ended, it reports
// the reason for that instead.
func (f *file) wrap(op string, err error) error {
	if err == nil || err == io.EOF {
		return err
	}
	if ended := fault.Done(f.life); ended != nil {
		err = ended
	}
	return fault.Wrap(op, f.path, err)
}

func (f *file) Read(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.life.Err(); err != nil || len(p) == 0 {
		return 0, f.wrap("read", err)
	}
	n, err := f.source.ReadNext(p, f.position)
	f.position += int64(n)
	return n, f.wrap("read", err)
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, f.wrap("read", errNegative)
	}
	if err := f.life.Err(); err != nil || len(p) == 0 {
		return 0, f.wrap("read", err)
	}
	n, err := f.source.ReadAt(p, offset)
	return n, f.wrap("read", err)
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
	if err != nil {
		return f.position, f.wrap("seek", err)
	}
	if offset < 0 {
		return f.position, f.wrap("seek", errNegative)
	}
	f.position = offset
	return offset, nil
}

func (f *file) Stat() (envs.FileInfo, error) {
	if err := f.life.Err(); err != nil {
		return envs.FileInfo{}, f.wrap("stat", err)
	}
	info, err := f.source.Stat()
	return info, f.wrap("stat", err)
}

func (f *file) Close() error {
	f.source.Release()
	return nil
}
