package script

import (
	"context"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/awf/awf/envs"
)

func (in *interpreter) copy(c call) (starlark.Value, error) {
	var from, to *envValue
	var fromPath, toPath string
	var opts envs.CopyOptions
	if err := c.unpack("from_env", &from, "from_path", &fromPath, "to_env", &to, "to_path", &toPath,
		"exclude??", (*wordsArg)(&opts.Exclude), "gitignore?", &opts.Gitignore, "delete?", &opts.Delete); err != nil {
		return nil, err
	}
	var report envs.CopyReport
	err := from.block(func(ctx context.Context) (err error) {
		report, err = in.run.Copy(ctx, from.env, fromPath, to.env, toPath, opts)
		return err
	})
	return record("copy", starlark.StringDict{
		"copied":    starlark.MakeInt(report.Copied),
		"unchanged": starlark.MakeInt(report.Unchanged),
		"deleted":   starlark.MakeInt(report.Deleted),
		"size":      starlark.MakeInt64(report.Bytes),
	}), err
}

// wordsArg is an argument that is a string or a list of them.
type wordsArg []string

func (w *wordsArg) Unpack(v starlark.Value) error {
	items, ok := v.(starlark.Iterable)
	if !ok {
		items = starlark.Tuple{v}
	}
	for item := range starlark.Elements(items) {
		word, ok := starlark.AsString(item)
		if !ok {
			return fmt.Errorf("got %s, want a string or a list of strings", item.Type())
		}
		*w = append(*w, word)
	}
	return nil
}
