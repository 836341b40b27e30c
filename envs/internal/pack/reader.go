package pack

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/owners"
	"github.com/awf/awf/internal/buffer"
)

// Reader reads a stream of unknown origin, in bounded memory. For each entry, call
// Next and then Finish or Skip.
type Reader struct {
	zstd    *zstd.Decoder
	r       *bufio.Reader
	pending *Entry // the entry that Next has returned and Finish has not read
	err     error
}

// NewReader starts reading a stream. The reader must be closed.
func NewReader(r io.Reader) (*Reader, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderMaxWindow(window), zstd.WithDecoderMaxMemory(8*window))
	if err != nil {
		return nil, err
	}
	reader := &Reader{zstd: decoder, r: bufio.NewReaderSize(decoder, buffer.Chunk)}
	if reader.string() != magic {
		reader.fail(errors.New("it does not start as one"))
	}
	return reader, nil
}

// Close frees the reader.
func (r *Reader) Close() { r.zstd.Close() }

// Err returns why the stream itself broke, if it did.
func (r *Reader) Err() error { return r.err }

// fail records err, unless it is nil or the stream has already broken.
func (r *Reader) fail(err error) {
	if err == nil || r.err != nil {
		return
	}
	if _, ours := errors.AsType[*envs.Error](err); ours {
		r.err = err
		return
	}
	r.err = fault.New(envs.ErrInvalid, "the packed stream is damaged or cut short: %v", err)
}

func (r *Reader) number() int64 {
	if r.err != nil {
		return 0
	}
	n, err := binary.ReadVarint(r.r)
	r.fail(err)
	return n
}

func (r *Reader) string() string {
	size := r.number()
	if size < 0 || size > maxString {
		r.fail(errors.New("a name is too long"))
	}
	if r.err != nil {
		return ""
	}
	data := make([]byte, size)
	_, err := io.ReadFull(r.r, data)
	r.fail(err)
	return string(data)
}

// Next returns the next entry, or false at the end or if the stream broke.
func (r *Reader) Next() (e Entry, ok bool) {
	e.Path = r.string()
	if e.Path == "" {
		return e, false
	}
	e.Mode = fs.FileMode(r.number())
	e.UID = uint32(r.number())
	seconds := r.number()
	nanoseconds := r.number()
	e.ModTime = time.Unix(seconds, nanoseconds)
	e.Target = r.string()
	if os.Geteuid() == 0 {
		e.Mode = owners.ModeUnderRoot(e.Mode, e.UID)
	}
	r.pending = &e
	return e, r.err == nil
}

// Sink is the empty file that takes an entry's content. What is not written to it is a hole.
type Sink interface {
	io.WriterAt
	Truncate(size int64) error
}

type discard struct{}

func (discard) WriteAt(data []byte, _ int64) (int, error) { return len(data), nil }
func (discard) Truncate(int64) error                      { return nil }

// Skip is Finish for an entry whose content is not wanted.
func (r *Reader) Skip() error {
	_, err := r.Finish(discard{})
	return err
}

// Finish copies a file's content to w, and returns nil only if the entry is
// whole. It reads all of the entry even if w fails. A second call does nothing.
func (r *Reader) Finish(w Sink) (size int64, err error) {
	e := r.pending
	r.pending = nil
	if e == nil {
		return 0, r.err
	}
	if e.Mode.IsRegular() {
		size, err = r.content(w)
	}
	kind := r.string()
	message := r.string()
	if r.err != nil {
		return size, r.err
	}
	if kind != "" {
		return size, &envs.Error{Kind: envs.ErrorKind(kind), Op: "pack", Path: e.Path, Err: errors.New(message)}
	}
	return size, err
}

func (r *Reader) content(w Sink) (size int64, err error) {
	var crc Checksum
	for left := r.number(); left != 0 && r.err == nil; left = r.number() {
		if left < 0 {
			crc.addZeros(-left)
			size -= left
			if size < 0 {
				r.fail(errors.New("a hole is too long"))
			}
			if err == nil {
				err = w.Truncate(size)
			}
		}
		for left > 0 && r.err == nil {
			data, readErr := r.r.Peek(int(min(left, buffer.Chunk)))
			r.fail(readErr)
			if err == nil {
				_, err = w.WriteAt(data, size)
			}
			crc.add(data)
			size += int64(len(data))
			_, _ = r.r.Discard(len(data)) // This cannot fail after Peek.
			left -= int64(len(data))
		}
	}
	if r.number() != int64(crc) && err == nil {
		err = fault.New(envs.ErrInvalid, "its checksum is wrong")
	}
	return size, err
}
