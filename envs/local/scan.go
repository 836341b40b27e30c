package local

import (
	"bytes"
	"context"
	"crypto/sha256"
	"hash/crc32"
	"io"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

const maxBlocks = 1 << 16

// onContent is onPath for an operation that reads a regular file.
func (e *env) onContent(ctx context.Context, op, path string, do func(ctx context.Context, file *os.File, size int64) error) error {
	return e.onPath(ctx, op, path, func(ctx context.Context, path string) error {
		file, stat, err := openRegular(path, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer file.Close()
		return do(ctx, file, stat.Size())
	})
}

func (e *env) Hash(ctx context.Context, path string, opts envs.HashOptions) (digests []envs.Digest, err error) {
	err = e.onContent(ctx, "hash", path, func(ctx context.Context, file *os.File, size int64) error {
		blockSize := orUnlimited(opts.BlockSize)
		if blockSize < 0 || opts.Length < 0 {
			return fault.New(envs.ErrInvalid, "the block size and the length cannot be negative")
		}
		content, size := io.LimitReader(file, orUnlimited(opts.Length)), min(size, orUnlimited(opts.Length))
		hasher := sha256.New()
		if opts.CRC {
			hasher = crc32.New(crc32.MakeTable(crc32.Castagnoli))
		}
		for (size-1)/blockSize < maxBlocks && len(digests) <= maxBlocks {
			hasher.Reset()
			n, err := fault.Copy(ctx, hasher, io.LimitReader(content, blockSize))
			if n > 0 || opts.BlockSize == 0 {
				var digest envs.Digest
				copy(digest[:], hasher.Sum(nil))
				digests = append(digests, digest)
			}
			if err != nil || n < blockSize {
				return err
			}
		}
		return fault.New(envs.ErrTooLarge, "more than %d blocks: choose larger ones", maxBlocks)
	})
	if err != nil {
		return nil, err
	}
	return digests, nil
}

func (e *env) ScanLines(ctx context.Context, path string, start, end int64) (found envs.LineRange, err error) {
	err = e.onContent(ctx, "scan", path, func(ctx context.Context, file *os.File, _ int64) error {
		if start < 0 || end < start {
			return fault.New(envs.ErrInvalid, "lines %d to %d are no range", start, end)
		}
		s := lineScanner{wanted: [2]int64{start, end}}
		if _, err := fault.Copy(ctx, &s, file); err != nil {
			return err
		}
		found = s.result()
		return nil
	})
	return found, err
}

// lineScanner finds where two lines start in what is written to it.
type lineScanner struct {
	wanted, offsets [2]int64
	size, newlines  int64
	open            bool // the last line has no newline yet
}

func (s *lineScanner) Write(chunk []byte) (int, error) {
	count := int64(bytes.Count(chunk, []byte{'\n'}))
	for i, line := range s.wanted {
		if line > s.newlines && line <= s.newlines+count {
			at := 0
			for range line - s.newlines {
				at += bytes.IndexByte(chunk[at:], '\n') + 1
			}
			s.offsets[i] = s.size + int64(at)
		}
	}
	s.size, s.newlines, s.open = s.size+int64(len(chunk)), s.newlines+count, chunk[len(chunk)-1] != '\n'
	return len(chunk), nil
}

func (s *lineScanner) result() envs.LineRange {
	for i, line := range s.wanted {
		if line > s.newlines {
			s.offsets[i] = s.size
		}
	}
	found := envs.LineRange{Lines: s.newlines, Offset: s.offsets[0], Length: s.offsets[1] - s.offsets[0]}
	if s.open {
		found.Lines++
	}
	return found
}
