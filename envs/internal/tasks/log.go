//go:build unix

package tasks

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"
)

// Until it reaches its cap, a log is the one file output.log. That file then keeps only
// its first half, and the output continues in parts that each hold a quarter of the cap.
// The last two parts are kept. A part is named after its offset, and the offset of a
// byte never changes, so readers need no lock.
const partPrefix = "output."

type part struct {
	path    string
	offset  int64
	size    int64
	written time.Time
}

func (d taskDir) partPath(offset int64) string {
	return d.path(fmt.Sprintf("%s%020d.log", partPrefix, offset))
}

// parts returns the log's files in order.
func (d taskDir) parts() (parts []part) {
	add := func(path string, offset int64) {
		p := part{path: path, offset: offset}
		if stat, err := os.Lstat(path); err == nil && stat.Mode().IsRegular() {
			p.size = stat.Size()
			p.written = stat.ModTime().UTC()
		}
		parts = append(parts, p)
	}
	// The first file is measured first: it shrinks only once a later part exists.
	add(d.path(logFile), 0)
	names, _ := readNames(string(d)) // a missing directory shows when a part is opened
	for _, name := range names {
		digits := strings.TrimSuffix(strings.TrimPrefix(name, partPrefix), ".log")
		if offset, err := strconv.ParseInt(digits, 10, 64); err == nil {
			add(d.path(name), offset)
		}
	}
	return parts
}

// logState returns how much the task has written in all, and when it last wrote.
func (d taskDir) logState() (size int64, written time.Time) {
	for _, p := range d.parts() {
		if p.size > 0 && p.offset+p.size >= size {
			size = p.offset + p.size
			written = p.written
		}
	}
	return size, written
}

// readLog delivers the bytes from offset up to end that are still kept. It
// returns the offset after the last.
func (d taskDir) readLog(offset, end int64, deliver func(offset int64, data []byte) error) (int64, error) {
	buf := make([]byte, min(max(end-offset, 0), 256<<10))
	for i, p := range d.parts() {
		file, err := openRegular(p.path)
		if i > 0 && errors.Is(err, fs.ErrNotExist) {
			continue // it has just been dropped
		}
		if err != nil {
			return offset, err
		}
		for at := max(offset, p.offset); at < end && err == nil; {
			var n int
			n, err = file.ReadAt(buf[:min(int64(len(buf)), end-at)], at-p.offset)
			if n == 0 {
				break
			}
			if deliverErr := deliver(at, buf[:n]); deliverErr != nil {
				err = deliverErr
			}
			at += int64(n)
			offset = at
		}
		file.Close()
		if err != nil && err != io.EOF {
			return offset, err
		}
	}
	return offset, nil
}

// logWriter writes a log through descriptors, never reopening a file by name.
type logWriter struct {
	dir         taskDir
	limit, size int64
	file        *os.File
	full        int64 // the size at which the file is full
	parts       []int64
}

func (w *logWriter) Write(data []byte) (written int, err error) {
	for written < len(data) {
		if w.size == w.full {
			if err := w.rotate(); err != nil {
				return written, err
			}
		}
		rest := data[written:]
		n, err := w.file.Write(rest[:min(int64(len(rest)), w.full-w.size)])
		written += n
		w.size += int64(n)
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// rotate drops the oldest output that may be dropped, and starts a new part.
func (w *logWriter) rotate() error {
	quarter := w.limit / 4
	if len(w.parts) == 0 {
		// The most recent quarter moves out before the first file is cut.
		recent, err := w.create(w.size - quarter)
		if err != nil {
			return err
		}
		_, err = io.Copy(recent, io.NewSectionReader(w.file, w.size-quarter, quarter))
		closeErr := recent.Close()
		if err != nil {
			return err
		}
		if closeErr != nil {
			return closeErr
		}
		if err := w.file.Truncate(w.limit / 2); err != nil {
			return err
		}
	} else {
		os.Remove(w.dir.partPath(w.parts[0]))
		w.parts = w.parts[1:]
	}
	next, err := w.create(w.size)
	if err != nil {
		return err
	}
	w.file.Close()
	w.file = next
	w.full = w.size + quarter
	return nil
}

func (w *logWriter) create(offset int64) (*os.File, error) {
	w.parts = append(w.parts, offset)
	return os.OpenFile(w.dir.partPath(offset), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}
