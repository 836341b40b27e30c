package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/windows"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/proc"
)

const terminalHint = "terminals need Windows 10 version 1809, Windows Server 2019, or a later one"

// programExtensions are tried, in this order, on the name of a program. The others that PATHEXT
// may list belong to files that only a shell can open.
var programExtensions = []string{".com", ".exe", ".bat", ".cmd"}

// chooseProgram completes spec with the program, the command line and the variables of cmd.
// Login changes nothing, because every process of a user has that user's variables.
func (e *env) chooseProgram(_ context.Context, cmd envs.Command, spec proc.Spec) (proc.Spec, error) {
	texts := slices.Concat(cmd.Argv, []string{cmd.Script}, environ(cmd.Env))
	if !utf8.ValidString(strings.Join(texts, " ")) {
		return spec, fault.New(envs.ErrInvalid, "on Windows a command and its variables must be valid UTF-8")
	}
	info := e.Info()
	variables := commandVariables(cmd, info.Env)

	var err error
	if len(cmd.Argv) > 0 {
		searchPath := cmp.Or(variables.get("PATH"), filepath.Dir(cmdPath()))
		spec.Path, spec.CommandLine, err = e.argvLine(cmd.Argv, searchPath, spec.Dir)
	} else {
		spec.Path = info.Shell
		spec.CommandLine, err = scriptLine(info.Shell, cmd.Script, variables)
	}
	spec.Env = slices.Collect(maps.Values(variables))
	return spec, err
}

// argvLine returns the program that runs argv, and its command line.
func (e *env) argvLine(argv []string, searchPath, dir string) (program, line string, err error) {
	program, err = e.findProgram(argv[0], searchPath, dir)
	if err != nil {
		return "", "", err
	}
	if isBatchFile(program) {
		line, err = batchLine(program, argv[1:])
		return cmdPath(), line, err
	}
	line, err = commandLine(program, argv[1:])
	return program, line, err
}

// A variableSet holds "NAME=value" by the name in upper case, since Windows ignores the case of names.
type variableSet map[string]string

func (v variableSet) set(name, value string) { v[strings.ToUpper(name)] = name + "=" + value }

func (v variableSet) get(name string) string {
	_, value, _ := strings.Cut(v[strings.ToUpper(name)], "=")
	return value
}

// commandVariables returns the environment of a command.
func commandVariables(cmd envs.Command, inherited []string) variableSet {
	variables := variableSet{}
	// Even a clean environment needs this one, without which a program cannot load the network's libraries.
	variables.set("SystemRoot", systemRoot())
	if cmd.CleanEnv {
		inherited = nil
	}
	for _, entry := range slices.Backward(inherited) {
		// The entries without a name are cmd's record of each drive's directory.
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			variables.set(name, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cmd.Env)) {
		variables.set(name, cmd.Env[name])
	}
	return variables
}

// findProgram is exec.LookPath for a command's own PATH and directory. Unlike cmd, it looks
// in that directory only if the name or PATH says so.
func (e *env) findProgram(name, searchPath, dir string) (string, error) {
	if strings.ContainsAny(name, `/\:`) {
		path := e.PathStyle().Resolve(e.Info().Home, dir, name)
		if program := withExtension(filepath.Clean(path)); program != "" {
			return program, nil
		}
		return "", &envs.Error{Kind: envs.ErrSpawn, Err: envs.ErrNotFound}
	}

	for _, entry := range filepath.SplitList(searchPath) {
		if entry == "" {
			continue
		}
		if !filepath.IsAbs(entry) {
			entry = filepath.Join(dir, entry)
		}
		// A name without an extension is often a script for bash, beside the batch file that does the same.
		if program := withExtension(filepath.Join(entry, name)); filepath.Ext(program) != "" {
			return program, nil
		}
	}
	missing := fmt.Errorf("%w in PATH (%s)", envs.ErrNotFound, searchPath)
	return "", &envs.Error{Kind: envs.ErrSpawn, Err: hint.With(missing,
		"give the program's full path; a shell's own command, such as dir or echo, needs a script or cmd /c")}
}

// withExtension returns the file that path names, with an extension of a program added if
// need be, or "" if there is none.
func withExtension(path string) string {
	if !slices.Contains(programExtensions, strings.ToLower(filepath.Ext(path))) {
		for _, extension := range programExtensions {
			if isFile(path + extension) {
				return path + extension
			}
		}
	}
	if isFile(path) {
		return path
	}
	return ""
}

func isFile(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && !stat.IsDir()
}

// spawnFailure explains why a prepared command did not start.
func spawnFailure(_ proc.Spec, err error) error {
	if errors.Is(err, windows.ERROR_BAD_EXE_FORMAT) {
		return hint.With(fault.New(envs.ErrSpawn, "it is not a Windows program"),
			"Windows ignores a #! line, so name a script's interpreter before it")
	}
	return &envs.Error{Kind: envs.ErrSpawn, Err: fault.Wrap("", "", err)}
}
