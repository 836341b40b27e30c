package envs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/awf/awf/envs/internal/memlimit"
)

const maxLine = 16 << 20

// Line is one line of a file.
type Line struct {
	// Text lacks the LF, but keeps a CR before it.
	Text string
	// Terminated is false for a last line that has no LF.
	Terminated bool
}

// Lines yields a file's lines as it reads them. An error is the last thing it
// yields; a line over 16 MiB is [ErrTooLarge].
func Lines(ctx context.Context, env Files, path string) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		file, err := env.Open(ctx, path, OpenOptions{})
		if err != nil {
			yield(Line{}, err)
			return
		}
		defer file.Close()
		scanner := bufio.NewScanner(file)
		scanner.Buffer(make([]byte, 64<<10), maxLine+1)
		scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			if end := bytes.IndexByte(data, '\n') + 1; end > 0 {
				return end, data[:end], nil
			}
			// After a failed read, what is left is not the file's last line.
			if atEOF && len(data) > 0 && scanner.Err() == nil {
				return len(data), data, nil
			}
			return 0, nil, nil
		})
		for scanner.Scan() {
			text, terminated := bytes.CutSuffix(scanner.Bytes(), []byte{'\n'})
			if !yield(Line{Text: string(text), Terminated: terminated}, nil) {
				return
			}
		}

		err = scanner.Err()
		if errors.Is(err, bufio.ErrTooLong) {
			err = tooLarge("read", path, fmt.Errorf("a line is over %d MiB", maxLine>>20))
		}
		if err != nil {
			yield(Line{}, err)
		}
	}
}

// ReadLines returns a file's first limit lines, or all of them if limit is zero.
func ReadLines(ctx context.Context, env Files, path string, limit int) ([]Line, error) {
	var lines []Line
	var budget memlimit.Budget
	for line, err := range Lines(ctx, env, path) {
		if err != nil {
			return nil, err
		}
		if err := budget.Spend(line.Text); err != nil {
			return nil, tooLarge("read", path, err)
		}
		lines = append(lines, line)
		if len(lines) == limit {
			break
		}
	}
	return lines, nil
}
