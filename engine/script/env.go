package script

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
)

// envValue is an environment as a script sees it.
type envValue struct {
	in  *interpreter
	env *engine.Env
}

var envMethods = map[string]func(*envValue, call) (starlark.Value, error){
	"append":   (*envValue).append,
	"chmod":    (*envValue).chmod,
	"close":    (*envValue).close,
	"exec":     (*envValue).exec,
	"exists":   (*envValue).exists,
	"fetch":    (*envValue).fetch,
	"task":     (*envValue).task,
	"glob":     (*envValue).glob,
	"grep":     (*envValue).grep,
	"list":     (*envValue).list,
	"mkdir":    (*envValue).mkdir,
	"read":     (*envValue).read,
	"remove":   (*envValue).remove,
	"rename":   (*envValue).rename,
	"stat":     (*envValue).stat,
	"symlink":  (*envValue).symlink,
	"temp_dir": (*envValue).tempDir,
	"write":    (*envValue).write,
}

// infoFields are the attributes that need a connection.
var infoFields = map[string]func(envs.Info) starlark.Value{
	"arch":     func(i envs.Info) starlark.Value { return starlark.String(i.Arch) },
	"cwd":      func(i envs.Info) starlark.Value { return starlark.String(i.Dir) },
	"environ":  environ,
	"home":     func(i envs.Info) starlark.Value { return starlark.String(i.Home) },
	"hostname": func(i envs.Info) starlark.Value { return starlark.String(i.Hostname) },
	"id":       func(i envs.Info) starlark.Value { return starlark.String(i.ID) },
	"os":       func(i envs.Info) starlark.Value { return starlark.String(i.OS) },
	"shell":    func(i envs.Info) starlark.Value { return starlark.String(i.Shell) },
	"tmp":      func(i envs.Info) starlark.Value { return starlark.String(i.TempDir) },
	"user":     func(i envs.Info) starlark.Value { return starlark.String(i.User) },
}

func environ(info envs.Info) starlark.Value {
	variables := map[string]string{}
	for _, entry := range info.Env {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	return stringDict(variables)
}

func (e *envValue) String() string        { return fmt.Sprintf("<env %s>", e.env) }
func (e *envValue) Type() string          { return "env" }
func (e *envValue) Freeze()               {}
func (e *envValue) Truth() starlark.Bool  { return true }
func (e *envValue) Hash() (uint32, error) { return starlark.String(e.env.Target()).Hash() }

// CompareSameType makes two values that name the same place equal.
func (e *envValue) CompareSameType(op syntax.Token, other starlark.Value, _ int) (bool, error) {
	if op != syntax.EQL && op != syntax.NEQ {
		return false, fmt.Errorf("environments have no order: %s is not defined", op)
	}
	return (*e.env == *other.(*envValue).env) == (op == syntax.EQL), nil
}

func (e *envValue) AttrNames() []string {
	names := slices.AppendSeq([]string{"target"}, maps.Keys(envMethods))
	return slices.AppendSeq(names, maps.Keys(infoFields))
}

func (e *envValue) Attr(name string) (starlark.Value, error) {
	if name == "target" {
		return starlark.String(e.env.Target()), nil
	}
	if method, ok := envMethods[name]; ok {
		return builtin(name, func(c call) (starlark.Value, error) { return method(e, c) }), nil
	}
	field, ok := infoFields[name]
	if !ok {
		return nil, nil // Starlark reports the missing attribute, and suggests a spelling.
	}
	var info envs.Info
	err := e.do(func(_ context.Context, env envs.ExecutionEnv) error {
		info = env.Info()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return field(info), nil
}

func (e *envValue) close(c call) (starlark.Value, error) {
	if err := c.unpack(); err != nil {
		return nil, err
	}
	return starlark.None, e.block(func(context.Context) error {
		e.env.Close()
		return nil
	})
}

// do makes a blocking call on the connected environment.
func (e *envValue) do(fn func(context.Context, envs.ExecutionEnv) error) error {
	return e.block(func(ctx context.Context) error {
		return e.env.Do(ctx, func(env envs.ExecutionEnv) error { return fn(ctx, env) })
	})
}

// change is [envValue.do] for a call that the run's log shows.
func (e *envValue) change(action, subject string, fn func(context.Context, envs.ExecutionEnv) error) error {
	return e.block(func(ctx context.Context) error {
		return e.env.DoLogged(ctx, action, subject, func(env envs.ExecutionEnv) error { return fn(ctx, env) })
	})
}

// block is [interpreter.block] for a call whose errors are the environment's, not the script's.
func (e *envValue) block(fn func(context.Context) error) error {
	if err := e.in.block(fn); err != nil {
		return outsideError{err}
	}
	return nil
}
