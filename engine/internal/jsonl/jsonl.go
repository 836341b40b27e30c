// Package jsonl keeps append-only logs of one JSON value a line. A line counts only
// once its newline is written, so a crash can tear nothing but an unfinished one.
package jsonl

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/awf/awf/internal/disk"
)

// Reader reads a log that may still grow.
type Reader[T any] struct {
	Path   string
	offset int64
	lines  int
}

// Each calls visit with each whole line that it has not yet seen. A missing log is empty.
func (r *Reader[T]) Each(visit func(T) error) error {
	file, err := os.Open(r.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(r.offset, io.SeekStart); err != nil {
		return err
	}

	lines := bufio.NewReader(file)
	for {
		line, err := lines.ReadBytes('\n')
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			return fmt.Errorf("%s:%d is damaged: %w", r.Path, r.lines+1, err)
		}
		r.offset += int64(len(line))
		r.lines++
		if err := visit(value); err != nil {
			return err
		}
	}
}

// Writer appends to a log. A log must have at most one Writer at a time.
type Writer[T any] struct {
	file *os.File
	size int64
}

// Append returns the writer of a log that r has read to its end. It cuts off a
// torn last line, which would otherwise run into the next line that is written.
func (r *Reader[T]) Append() (*Writer[T], error) {
	file, err := os.OpenFile(r.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := truncate(file, r.offset); err != nil {
		file.Close()
		return nil, err
	}
	if r.offset == 0 {
		disk.SyncDir(filepath.Dir(r.Path))
	}
	return &Writer[T]{file: file, size: r.offset}, nil
}

// Write adds a line. If durable is set, it returns only once the line is on disk.
// After a failure the line is not in the log.
func (w *Writer[T]) Write(value T, durable bool) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := w.file.Write(line.Bytes())
	if err == nil && durable {
		err = w.file.Sync()
	}
	if err != nil {
		return errors.Join(err, truncate(w.file, w.size))
	}
	w.size += int64(line.Len())
	return nil
}

// Sync returns once the lines written so far are on disk. It may be called during a Write.
func (w *Writer[T]) Sync() error { return w.file.Sync() }

// Close closes the log.
func (w *Writer[T]) Close() error { return w.file.Close() }
