//go:build unix

package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/proc"
)

// defaultPath is searched when a command has no PATH of its own.
const defaultPath = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

const terminalHint = "the machine needs /dev/pts mounted and a free pseudo-terminal"

// chooseProgram completes spec with the program, the arguments and the variables of cmd.
func (e *env) chooseProgram(ctx context.Context, cmd envs.Command, spec proc.Spec) (proc.Spec, error) {
	var err error
	inherited := &loginState{variables: e.Info().Env}
	if cmd.Login {
		inherited, err = e.loginState(ctx)
		if err != nil {
			return spec, err
		}
	}
	variables := commandVariables(cmd, inherited.variables, spec.Dir)
	searchPath := cmp.Or(variables["PATH"], defaultPath)

	if len(cmd.Argv) > 0 {
		spec.Env = environ(variables)
		spec.Path, err = e.findProgram(cmd.Argv[0], searchPath, spec.Dir)
		return spec, err
	}
	for _, shell := range []string{"bash", "sh"} {
		spec.Path, err = e.findProgram(shell, searchPath+":"+defaultPath, spec.Dir)
		if err != nil {
			continue
		}
		// A script prints the warning itself, which works wherever its output goes.
		prelude := printToStderr(e.login.takeWarningLine(cmd))
		if shell == "bash" {
			definitions := inherited.functions.neededBy(cmd.Script, func(name string) bool {
				_, err := e.findProgram(name, searchPath, spec.Dir)
				return err == nil
			})
			prelude += inherited.functions.prelude(definitions, variables)
		}
		spec.Argv = []string{shell, "-c", "--", prelude + cmd.Script}
		spec.Env = environ(variables)
		return spec, nil
	}
	return spec, fault.New(envs.ErrShellUnavailable, "neither bash nor sh is in PATH (%s)", searchPath)
}

// commandVariables returns the environment of a command that runs in dir.
func commandVariables(cmd envs.Command, inherited []string, dir string) map[string]string {
	if cmd.CleanEnv {
		return cmd.Env
	}

	variables := make(map[string]string, len(inherited)+len(cmd.Env)+1)
	// Of two entries with one name the first counts, as it does for getenv.
	for _, entry := range slices.Backward(inherited) {
		if name, value, ok := strings.Cut(entry, "="); ok {
			variables[name] = value
		}
	}
	variables["PWD"] = filepath.Clean(dir)
	maps.Copy(variables, cmd.Env)
	return variables
}

// findProgram is exec.LookPath for a command's own PATH and directory.
func (e *env) findProgram(name, searchPath, dir string) (string, error) {
	if strings.HasPrefix(name, "~/") {
		return e.Resolve(name), nil
	}
	if strings.Contains(name, "/") {
		return name, nil
	}

	var denied error
	for entry := range strings.SplitSeq(searchPath, ":") {
		if !filepath.IsAbs(entry) {
			entry = filepath.Join(dir, entry)
		}
		candidate := filepath.Join(entry, name)
		if stat, err := os.Stat(candidate); err != nil || stat.IsDir() {
			continue
		}
		if checkExecutable(candidate) == nil {
			return candidate, nil
		}
		if denied == nil {
			denied = fault.New(envs.ErrSpawn, "%s is not executable: %w", candidate, envs.ErrPermissionDenied)
		}
	}
	if denied != nil {
		return "", denied
	}
	missing := fmt.Errorf("%w in PATH (%s)", envs.ErrNotFound, searchPath)
	return "", &envs.Error{Kind: envs.ErrSpawn, Err: hint.With(missing,
		"give the program's full path, or ask for the login environment if a start-up file sets its PATH")}
}

// spawnFailure explains why a prepared command did not start.
func spawnFailure(spec proc.Spec, err error) error {
	program := spec.Path
	if !filepath.IsAbs(program) {
		program = spec.Dir + "/" + program
	}
	if _, statErr := os.Stat(program); statErr == nil && errors.Is(err, fs.ErrNotExist) {
		return fault.New(envs.ErrSpawn, "its interpreter is missing: check its #! line, and that line's ending")
	}
	return &envs.Error{Kind: envs.ErrSpawn, Err: fault.Wrap("", "", err)}
}
