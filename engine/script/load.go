package script

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"go.starlark.net/starlark"

	"github.com/awf/awf/internal/hint"
)

// load serves the load statement. A name is relative to the file that loads it,
// and a file runs once however many load it.
func (in *interpreter) load(thread *starlark.Thread, name string) (starlark.StringDict, error) {
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(filepath.Dir(thread.CallFrame(0).Pos.Filename()), name)
	}
	if globals, seen := in.modules[path]; seen {
		if globals == nil {
			return nil, errors.New("the files load each other")
		}
		return globals, nil
	}

	_, program, err := compile(path)
	if err != nil {
		return nil, err
	}
	return in.initialize(thread, path, program)
}

// initialize runs a file's top level. Its globals are not frozen, as Starlark's
// usually are: the interpreter's lock makes them safe to share.
func (in *interpreter) initialize(
	thread *starlark.Thread, path string, program *starlark.Program,
) (starlark.StringDict, error) {
	path = filepath.Clean(path)
	in.modules[path] = nil
	globals, err := program.Init(thread, predeclared())
	if err != nil {
		return nil, err
	}
	in.modules[path] = globals
	return globals, nil
}

// Files returns path and the files that it loads, directly or through others. They are what has
// to go along when the workflow is moved. None of them runs. A load of an absolute path is an
// error, since it would find another file there, or none.
func Files(path string) ([]string, error) {
	files := []string{path}
	for i := 0; i < len(files); i++ {
		_, program, err := compile(files[i])
		if err != nil {
			return nil, err
		}
		for n := range program.NumLoads() {
			name, position := program.Load(n)
			if filepath.IsAbs(name) {
				err := fmt.Errorf("%s: %s is an absolute path, so it cannot go along with the workflow", position, name)
				return nil, hint.With(err, "load it by a path that is relative to the file that loads it")
			}
			loaded := filepath.Join(filepath.Dir(files[i]), name)
			if !slices.Contains(files, loaded) {
				files = append(files, loaded)
			}
		}
	}
	return files, nil
}
