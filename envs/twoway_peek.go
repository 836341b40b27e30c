package envs

import (
	"context"
	"sync"

	"github.com/awf/awf/envs/internal/twoway"
)

// A peek may be in vain, so only a survey of a few paths makes any, and only at small files.
const (
	maxPeekScope = 32
	maxPeekSize  = 256 << 10
)

// listAndPeek is list, and meanwhile hashes the files in scope on both sides. That saves a round
// trip after an edit that keeps a file's size.
func (s *survey) listAndPeek(ctx context.Context) error {
	if s.opts.Checksum || len(s.scope) > maxPeekScope {
		return s.list(ctx)
	}
	var peeks sync.WaitGroup
	defer peeks.Wait()
	for _, side := range twoway.Sides {
		peeks.Go(func() { s.peeked[side] = s.peek(ctx, side) })
	}
	return s.list(ctx)
}

// peek returns the digests of a side's small files in scope. It leaves out those that it cannot read.
func (s *survey) peek(ctx context.Context, side twoway.Side) map[string]twoway.Digest {
	var files []string
	for entry := range s.scope {
		if was := s.ancestor.Records[entry][side]; was.Kind == twoway.File && was.Size < maxPeekSize {
			files = append(files, entry)
		}
	}
	digests, errs := askEach(files, func(entry string) ([]Digest, error) {
		return s.sides[side].Hash(ctx, s.sides[side].abs(entry), HashOptions{Length: maxPeekSize})
	})
	peeked := map[string]twoway.Digest{}
	for i, entry := range files {
		if errs[i] == nil && len(digests[i]) == 1 {
			peeked[entry] = twoway.Digest(digests[i][0])
		}
	}
	return peeked
}
