package local

import (
	"context"
	"crypto/sha256"
	"hash/crc32"
	"io"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

const maxBlocks = 1 << 16

func (e *env) Hash(ctx context.Context, path string, opts envs.HashOptions) (digests []envs.Digest, err error) {
	err = e.onContent(ctx, "hash", path, func(ctx context.Context, file *os.File, size int64) error {
		digests, err = hashBlocks(ctx, file, size, opts)
		return err
	})
	return digests, err
}

func hashBlocks(ctx context.Context, file *os.File, size int64, opts envs.HashOptions) ([]envs.Digest, error) {
	if opts.BlockSize < 0 || opts.Length < 0 {
		return nil, fault.New(envs.ErrInvalid, "the block size and the length cannot be negative")
	}
	blockSize := orUnlimited(opts.BlockSize)
	length := orUnlimited(opts.Length)
	tooMany := fault.New(envs.ErrTooLarge, "more than %d blocks: choose larger ones", maxBlocks)
	if (min(size, length)-1)/blockSize >= maxBlocks {
		return nil, tooMany
	}

	hasher := sha256.New()
	if opts.CRC {
		hasher = crc32.New(crc32.MakeTable(crc32.Castagnoli))
	}
	content := io.LimitReader(file, length)
	var digests []envs.Digest
	// The file may grow, so the limit is checked here too.
	for len(digests) <= maxBlocks {
		hasher.Reset()
		n, err := fault.Copy(ctx, hasher, io.LimitReader(content, blockSize))
		if err != nil {
			return nil, err
		}
		// An empty file has a digest as a whole, but no blocks.
		if n > 0 || opts.BlockSize == 0 {
			var digest envs.Digest
			copy(digest[:], hasher.Sum(nil))
			digests = append(digests, digest)
		}
		if n < blockSize {
			return digests, nil
		}
	}
	return nil, tooMany
}
