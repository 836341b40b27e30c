//go:build unix

package tasks

import (
	"bytes"
	"context"
	"errors"
	"regexp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/text"
)

const (
	snapshotBytes = 50 << 10
	snapshotLines = 2000
	// maxMatched is how much of one line a pattern is tried on.
	maxMatched = 64 << 10
)

func checkOffset(offset int64, task envs.Task) error {
	if offset < 0 || offset > task.OutputSize {
		return fault.New(envs.ErrInvalid,
			"the offset %d is outside its output, which has %d bytes", offset, task.OutputSize)
	}
	return nil
}

// Read implements envs.Tasks.
func (s Store) Read(
	ctx context.Context, id string, opts envs.ReadTaskOptions, deliver func(int64, []byte) error,
) (envs.Task, error) {
	next := opts.From
	first := true
	return s.observe(ctx, id, true, func(dir taskDir, task envs.Task) (_ bool, err error) {
		next, err = dir.readLog(next, task.OutputSize, func(offset int64, data []byte) error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return deliver(offset, data)
		})
		if err == nil && first {
			err = checkOffset(opts.From, task)
			first = false
		}
		// What was dropped under a slow reader shows as a gap at the next look.
		return !opts.Follow && next >= task.OutputSize, err
	})
}

// Output implements envs.Tasks.
func (s Store) Output(ctx context.Context, id string, opts envs.TaskOutputOptions) (envs.TaskSnapshot, error) {
	_, task, err := s.find(id)
	if err != nil {
		return envs.TaskSnapshot{}, err
	}
	if err := checkOffset(opts.From, task); err != nil {
		return envs.TaskSnapshot{}, err
	}
	matched := false
	if opts.Wait > 0 || opts.Until != "" {
		matched, err = s.await(ctx, id, opts)
		if err != nil {
			return envs.TaskSnapshot{}, err
		}
	}

	dir, task, err := s.find(id)
	if err != nil {
		return envs.TaskSnapshot{}, err
	}
	snapshot, err := dir.snapshot(task, opts, snapshotBytes)
	snapshot.Matched = matched
	return snapshot, err
}

// await waits until the task ends, its output matches opts.Until, or opts.Wait has passed.
func (s Store) await(ctx context.Context, id string, opts envs.TaskOutputOptions) (matched bool, err error) {
	m := matcher{next: opts.From}
	if m.pattern, err = regexp.Compile(opts.Until); err != nil {
		return false, fault.New(envs.ErrInvalid, "bad pattern: %v", err)
	}
	limited, cancel := context.WithTimeout(ctx, opts.Wait)
	defer cancel()
	_, err = s.observe(limited, id, opts.Until != "", func(dir taskDir, task envs.Task) (bool, error) {
		if opts.Until == "" {
			return false, nil
		}
		_, err := dir.readLog(m.next, task.OutputSize, func(offset int64, data []byte) error {
			matched = m.feed(offset, data)
			if matched {
				return errEnough
			}
			return ctx.Err()
		})
		return matched, err
	})
	if matched || errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = nil
	}
	return matched, err
}

// errEnough makes readLog stop early.
var errEnough = errors.New("enough")

// matcher tries a pattern on each line, and on the unfinished last one, which may
// be a prompt.
type matcher struct {
	pattern *regexp.Regexp
	next    int64
	line    []byte
}

func (m *matcher) feed(offset int64, data []byte) bool {
	if offset != m.next {
		m.line = m.line[:0]
	}
	m.next = offset + int64(len(data))
	for piece := range bytes.Lines(data) {
		m.line = append(m.line, piece...)
		if m.pattern.Match(bytes.TrimRight(m.line, "\r\n")) {
			return true
		}
		if piece[len(piece)-1] == '\n' {
			m.line = m.line[:0]
		}
		m.line = m.line[max(len(m.line)-maxMatched, 0):]
	}
	return false
}

// snapshot returns a piece of the output that has no gap in it.
func (d taskDir) snapshot(task envs.Task, opts envs.TaskOutputOptions, limit int) (envs.TaskSnapshot, error) {
	s := envs.TaskSnapshot{Task: task, Offset: opts.From}
	// One byte more than the limit shows whether the cut splits a character.
	if !opts.Head {
		s.Offset = max(opts.From, task.OutputSize-int64(limit)-1)
	}
	_, err := d.readLog(s.Offset, task.OutputSize, func(offset int64, data []byte) error {
		gap := offset != s.Offset+int64(len(s.Output))
		if opts.Head && len(s.Output) > 0 && (gap || len(s.Output) > limit) {
			return errEnough
		}
		if gap {
			s.Offset = offset
			s.Output = nil
		}
		s.Output = append(s.Output, data...)
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return s, err
	}
	whole := len(s.Output)
	if opts.Head {
		s.Output = text.Head(s.Output, limit, snapshotLines)
	} else {
		s.Output = text.Tail(s.Output, limit, snapshotLines)
		s.Offset += int64(whole - len(s.Output))
	}
	s.Truncated = s.Offset > opts.From || s.Offset+int64(len(s.Output)) < task.OutputSize
	if task.State != envs.TaskDone {
		s.Output = text.WholeRunes(s.Output)
	}
	s.Next = s.Offset + int64(len(s.Output))
	return s, nil
}
