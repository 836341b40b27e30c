package local

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/proc"
)

// prepare checks cmd and works out its program, directory and variables.
func (e *env) prepare(ctx context.Context, cmd envs.Command) (proc.Spec, error) {
	spec := proc.Spec{Argv: cmd.Argv, Dir: e.ResolveDir(cmd.Dir)}
	if err := checkCommand(cmd); err != nil {
		return spec, err
	}
	if err := checkDir(spec.Dir); err != nil {
		// The cause is not wrapped, or its ErrNotFound would say that the program is missing.
		return spec, fault.New(envs.ErrSpawn, "%s", fault.Wrap("cannot enter", spec.Dir, err).Error())
	}
	return e.chooseProgram(ctx, cmd, spec)
}

// environ returns variables as sorted "NAME=value" entries.
func environ(variables map[string]string) (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		entries = append(entries, name+"="+variables[name])
	}
	return entries
}

func checkCommand(cmd envs.Command) error {
	hasNUL := func(s string) bool { return strings.Contains(s, "\x00") }
	switch {
	case (len(cmd.Argv) == 0) == (cmd.Script == ""):
		return fault.New(envs.ErrInvalid, "a command needs either an argv or a script")
	case len(cmd.Argv) > 0 && cmd.Argv[0] == "":
		return fault.New(envs.ErrInvalid, "the program's name is empty")
	case hasNUL(cmd.Script) || slices.ContainsFunc(cmd.Argv, hasNUL):
		return fault.New(envs.ErrInvalid, "a command cannot hold a NUL byte")
	case cmd.CleanEnv && cmd.Login:
		return fault.New(envs.ErrInvalid, "a command cannot have both a clean and a login environment")
	case cmd.Timeout < 0:
		return fault.New(envs.ErrInvalid, "the timeout is negative")
	}
	for name, value := range cmd.Env {
		if name == "" || strings.Contains(name, "=") || hasNUL(name+value) {
			return fault.New(envs.ErrInvalid, "variable %q needs a name without = and no NUL byte", name)
		}
	}
	return nil
}
