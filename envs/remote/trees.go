package remote

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/grep"
	"github.com/awf/awf/envs/internal/wire"
)

// A correct worker sends no path or line as long as these. Refusing longer ones means
// that a limit on the number of results also bounds their memory.
const (
	maxPath      = 8 << 10
	maxMatchText = 2 << 10
)

// maxYear is the last that JSON can hold. A correct worker sends no later time.
const maxYear = 9999

func (e *env) Walk(
	ctx context.Context, root string, opts envs.WalkOptions, visit func(envs.Entry) error,
) (envs.Summary, error) {
	plausible := func(entry wire.Walked) bool {
		year := time.Unix(entry.Seconds, int64(entry.Nanoseconds)).UTC().Year()
		return isBelow(entry.Path) && len(entry.Target) <= maxPath && year >= 0 && year <= maxYear
	}
	deliver := func(entry wire.Walked) error { return visit(entry.Entry()) }
	return searchTree(ctx, e, wire.Walk, root, opts, opts.Limit, plausible, deliver)
}

func (e *env) Grep(
	ctx context.Context, root string, opts envs.GrepOptions, visit func(envs.Match) error,
) (envs.Summary, error) {
	// A bad pattern is refused without a round trip.
	if _, err := grep.New(opts); err != nil {
		return envs.Summary{}, fault.Wrap(wire.Grep.Name, e.Resolve(root), err)
	}
	plausible := func(m envs.Match) bool {
		tooLong := func(line string) bool { return len(line) > maxMatchText }
		return (m.Path == "." || isBelow(m.Path)) &&
			m.Line > int64(len(m.Before)) &&
			max(len(m.Before), len(m.After)) <= opts.Context &&
			!slices.ContainsFunc(slices.Concat(m.Before, m.After, []string{m.Text}), tooLong)
	}
	return searchTree(ctx, e, wire.Grep, root, opts, opts.Limit, plausible, visit)
}

// searchTree makes a call that streams what it finds in a tree. Callers join the
// paths to directories of their own, so a path that leads out of the tree fails the call,
// as does any other result that is not plausible.
func searchTree[Options, Result any](
	ctx context.Context, e *env, m wire.Method[wire.OnPath[Options], envs.Summary], root string,
	opts Options, limit int, plausible func(Result) bool, visit func(Result) error,
) (envs.Summary, error) {
	received := 0
	summary, err := callPathStreaming(ctx, e, m, root, opts, func(ctx context.Context, c *wire.Call) error {
		return wire.EachItem(ctx, c.Stream(wire.Values), func(result Result) error {
			received++
			if !plausible(result) || limit > 0 && received > limit {
				return errBadAnswer
			}
			return fault.Callback(visit(result))
		})
	})
	if err != nil {
		return envs.Summary{}, err
	}
	for _, skipped := range summary.Unreadable {
		if !isBelow(skipped.Path) {
			return envs.Summary{}, fault.Wrap(m.Name, e.Resolve(root), errBadAnswer)
		}
	}
	return summary, nil
}

// isBelow reports whether p is a clean path to something within a directory.
// Unlike fs.ValidPath, it accepts names that are not UTF-8.
func isBelow(p string) bool {
	for name := range strings.SplitSeq(p, "/") {
		if !isName(name) {
			return false
		}
	}
	return len(p) <= maxPath
}
