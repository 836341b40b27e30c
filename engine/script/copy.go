package script

import (
	"context"

	"go.starlark.net/starlark"

	"github.com/awf/awf/envs"
)

func (in *interpreter) copy(c call) (starlark.Value, error) {
	var from, to *envValue
	var fromPath, toPath string
	var opts envs.CopyOptions
	err := c.unpack(
		"from_env", &from,
		"from_path", &fromPath,
		"to_env", &to,
		"to_path", &toPath,
		"exclude??", (*wordsArg)(&opts.Exclude),
		"gitignore?", &opts.Gitignore,
		"delete?", &opts.Delete,
		"include??", (*wordsArg)(&opts.Include),
		"no_perms?", &opts.NoPerms,
	)
	if err != nil {
		return nil, err
	}
	var report envs.CopyReport
	err = from.block(func(ctx context.Context) (err error) {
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
