package pack

import (
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/awf/awf/envs"
)

// Writer writes a stream. For each entry, call Begin, then Write and Hole if it is a file, then End.
// Once the underlying writer has failed, every call returns that error.
type Writer struct {
	zstd   *zstd.Encoder
	isFile bool
	crc    Checksum
	buf    []byte
	err    error
}

// NewWriter starts a stream, which must be closed.
func NewWriter(w io.Writer) (*Writer, error) {
	// The fastest level also passes quickly over what does not compress.
	encoder, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(window),
		zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(1))
	return &Writer{zstd: encoder, buf: appendString(nil, magic)}, err
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendVarint(b, int64(len(s))), s...)
}

// Begin starts an entry.
func (w *Writer) Begin(e Entry) {
	w.isFile = e.Mode.IsRegular()
	w.crc = 0
	w.buf = appendString(w.buf, e.Path)
	for _, n := range []int64{int64(e.Mode), int64(e.UID), e.ModTime.Unix(), int64(e.ModTime.Nanosecond())} {
		w.buf = binary.AppendVarint(w.buf, n)
	}
	w.buf = appendString(w.buf, e.Target)
}

func (w *Writer) Write(content []byte) (int, error) {
	if len(content) > 0 {
		w.buf = binary.AppendVarint(w.buf, int64(len(content)))
		w.crc.add(content)
		w.flush(content)
	}
	return len(content), w.err
}

// Hole adds length zeros to a file's content, which take no room in the stream or on disk.
func (w *Writer) Hole(length int64) {
	if length > 0 {
		w.buf = binary.AppendVarint(w.buf, -length)
		w.crc.addZeros(length)
	}
}

// Checksum returns that of the file's content so far.
func (w *Writer) Checksum() Checksum { return w.crc }

// End finishes an entry, which is void if failure is not nil.
func (w *Writer) End(failure error) error {
	if w.isFile {
		w.buf = binary.AppendVarint(w.buf, 0)
		w.buf = binary.AppendVarint(w.buf, int64(w.crc))
	}
	message := ""
	if failure != nil {
		message = failure.Error()
	}
	w.buf = appendString(w.buf, string(envs.KindOf(failure)))
	w.buf = appendString(w.buf, message[:min(len(message), maxString)])
	w.flush(nil)
	return w.err
}

func (w *Writer) flush(content []byte) {
	for _, data := range [][]byte{w.buf, content} {
		if w.err == nil {
			_, w.err = w.zstd.Write(data)
		}
	}
	w.buf = w.buf[:0]
}

// Close ends the stream. One that is abandoned instead reads as cut short.
func (w *Writer) Close() error {
	w.buf = appendString(w.buf, "")
	w.flush(nil)
	if w.err == nil {
		w.err = w.zstd.Close()
	}
	return w.err
}
