package script

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"go.starlark.net/starlark"

	"github.com/awf/awf/envs"
)

func (e *envValue) read(c call) (starlark.Value, error) {
	var path, content string
	if err := c.unpack("path", &path); err != nil {
		return nil, err
	}
	err := e.do(func(ctx context.Context, env envs.ExecutionEnv) (err error) {
		content, err = envs.ReadText(ctx, env, path)
		return err
	})
	return starlark.String(content), err
}

func (e *envValue) write(c call) (starlark.Value, error) {
	var path string
	var data dataArg
	var mode fs.FileMode
	if err := c.unpack("path", &path, "data", &data, "mode??", (*modeArg)(&mode)); err != nil {
		return nil, err
	}
	var changed bool
	err := e.change(c.name, path, func(ctx context.Context, env envs.ExecutionEnv) (err error) {
		changed, err = envs.UpdateFile(ctx, env, path, []byte(data), mode)
		return err
	})
	return starlark.Bool(changed), err
}

func (e *envValue) append(c call) (starlark.Value, error) {
	var path string
	var data dataArg
	opts := envs.WriteOptions{How: envs.WriteAppend}
	if err := c.unpack("path", &path, "data", &data, "mode??", (*modeArg)(&opts.Mode)); err != nil {
		return nil, err
	}
	return starlark.None, e.change(c.name, path, func(ctx context.Context, env envs.ExecutionEnv) error {
		return env.Write(ctx, path, strings.NewReader(string(data)), opts)
	})
}

func (e *envValue) chmod(c call) (starlark.Value, error) {
	var path string
	var mode fs.FileMode
	if err := c.unpack("path", &path, "mode", (*modeArg)(&mode)); err != nil {
		return nil, err
	}
	subject := fmt.Sprintf("%s to %#o", path, mode)
	return starlark.None, e.change(c.name, subject, func(ctx context.Context, env envs.ExecutionEnv) error {
		return env.Chmod(ctx, path, mode)
	})
}

func (e *envValue) symlink(c call) (starlark.Value, error) {
	var target, path string
	if err := c.unpack("target", &target, "path", &path); err != nil {
		return nil, err
	}
	var changed bool
	err := e.change(c.name, path+" to "+target, func(ctx context.Context, env envs.ExecutionEnv) (err error) {
		// The system does not expand a ~ that a link holds.
		if target == "~" || strings.HasPrefix(target, "~/") {
			target = env.Info().Home + target[1:]
		}
		changed, err = envs.UpdateSymlink(ctx, env, target, path)
		return err
	})
	return starlark.Bool(changed), err
}

func (e *envValue) exists(c call) (starlark.Value, error) {
	var path string
	if err := c.unpack("path", &path); err != nil {
		return nil, err
	}
	var exists bool
	err := e.do(func(ctx context.Context, env envs.ExecutionEnv) (err error) {
		exists, err = envs.Exists(ctx, env, path)
		return err
	})
	return starlark.Bool(exists), err
}

func (e *envValue) stat(c call) (starlark.Value, error) {
	var path string
	var opts envs.StatOptions
	if err := c.unpack("path", &path, "follow?", &opts.Follow); err != nil {
		return nil, err
	}
	var info envs.FileInfo
	err := e.do(func(ctx context.Context, env envs.ExecutionEnv) (err error) {
		info, err = env.Stat(ctx, path, opts)
		return err
	})
	return entryRecord(info), err
}

func (e *envValue) list(c call) (starlark.Value, error) {
	path := "."
	if err := c.unpack("path?", &path); err != nil {
		return nil, err
	}
	var infos []envs.FileInfo
	err := e.do(func(ctx context.Context, env envs.ExecutionEnv) (err error) {
		infos, err = envs.List(ctx, env, path)
		return err
	})
	entries := make([]starlark.Value, len(infos))
	for i, info := range infos {
		entries[i] = entryRecord(info)
	}
	return starlark.NewList(entries), err
}

func (e *envValue) mkdir(c call) (starlark.Value, error) {
	var path string
	var opts envs.MkdirOptions
	err := c.unpack(
		"path", &path,
		"recursive?", &opts.Recursive,
		"mode??", (*modeArg)(&opts.Mode),
	)
	if err != nil {
		return nil, err
	}
	return starlark.None, e.change(c.name, path, func(ctx context.Context, env envs.ExecutionEnv) error {
		return env.Mkdir(ctx, path, opts)
	})
}

func (e *envValue) remove(c call) (starlark.Value, error) {
	var path string
	var opts envs.RemoveOptions
	err := c.unpack(
		"path", &path,
		"recursive?", &opts.Recursive,
		"missing_ok?", &opts.MissingOK,
	)
	if err != nil {
		return nil, err
	}
	return starlark.None, e.change(c.name, path, func(ctx context.Context, env envs.ExecutionEnv) error {
		return env.Remove(ctx, path, opts)
	})
}

func (e *envValue) rename(c call) (starlark.Value, error) {
	var from, to string
	if err := c.unpack("path", &from, "to", &to); err != nil {
		return nil, err
	}
	return starlark.None, e.change(c.name, from+" to "+to, func(ctx context.Context, env envs.ExecutionEnv) error {
		return env.Rename(ctx, from, to)
	})
}

func (e *envValue) tempDir(c call) (starlark.Value, error) {
	opts := envs.TempOptions{Prefix: "awf-"}
	if err := c.unpack("prefix?", &opts.Prefix, "suffix?", &opts.Suffix); err != nil {
		return nil, err
	}
	var path string
	err := e.do(func(ctx context.Context, env envs.ExecutionEnv) (err error) {
		path, err = envs.TempDir(ctx, env, opts)
		return err
	})
	return starlark.String(path), err
}

func entryRecord(info envs.FileInfo) starlark.Value {
	return record("entry", starlark.StringDict{
		"name":     starlark.String(info.Name),
		"kind":     starlark.String(info.Kind()),
		"size":     starlark.MakeInt64(info.Size),
		"mode":     starlark.MakeUint(uint(info.Mode.Perm())),
		"mtime_ns": starlark.MakeInt64(info.ModTime.UnixNano()),
		"uid":      starlark.MakeUint(uint(info.UID)),
		"gid":      starlark.MakeUint(uint(info.GID)),
		"target":   starlark.String(info.Target),
	})
}
