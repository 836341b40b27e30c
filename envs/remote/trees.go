package remote

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/wire"
)

// No true result is as long as these, so a limit on results bounds their memory too.
const maxPath, maxMatchText = 8 << 10, 2 << 10

func (e *env) Walk(ctx context.Context, root string, opts envs.WalkOptions, visit func(envs.Entry) error) (envs.Summary, error) {
	plausible := func(entry envs.Entry) bool {
		return isBelow(entry.Path) && entry.Name == path.Base(entry.Path) && len(entry.Target) <= maxPath
	}
	return searchTree(ctx, e, wire.Walk, root, opts, opts.Limit, plausible, visit)
}

func (e *env) Grep(ctx context.Context, root string, opts envs.GrepOptions, visit func(envs.Match) error) (envs.Summary, error) {
	plausible := func(m envs.Match) bool {
		return (m.Path == "." || isBelow(m.Path)) && m.Line > int64(len(m.Before)) && max(len(m.Before), len(m.After)) <= opts.Context &&
			!slices.ContainsFunc(slices.Concat(m.Before, m.After, []string{m.Text}), func(line string) bool { return len(line) > maxMatchText })
	}
	return searchTree(ctx, e, wire.Grep, root, opts, opts.Limit, plausible, visit)
}

// searchTree makes a call that streams what it finds in a tree. Callers join the
// paths to directories of their own, so none may lead elsewhere.
func searchTree[Options, Result any](ctx context.Context, e *env, m wire.Method[wire.OnPath[Options], envs.Summary], root string, opts Options, limit int, plausible func(Result) bool, visit func(Result) error) (envs.Summary, error) {
	received := 0
	summary, err := conversePath(ctx, e, m, root, opts, func(ctx context.Context, call *wire.Call) error {
		return wire.EachItem(ctx, call.Stream(wire.Events), func(result Result) error {
			if received++; !plausible(result) || limit > 0 && received > limit {
				return errNonsense
			}
			return fault.Callback(visit(result))
		})
	})
	if err != nil {
		return envs.Summary{}, err
	}
	for _, skipped := range summary.Unreadable {
		if !isBelow(skipped.Path) {
			return envs.Summary{}, fault.Wrap(m.Name, e.Resolve(root), errNonsense)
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
