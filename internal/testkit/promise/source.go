package promise

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Source is the type-checked source of some packages, without their tests.
type Source struct {
	types.Info
	Positions *token.FileSet
	Files     []*ast.File

	// definitions holds the body of each function, and the value of each package-level variable.
	definitions map[types.Object]ast.Node
}

// listedPackage is a package as "go list -json" describes it.
type listedPackage struct {
	ImportPath string
	Dir        string
	GoFiles    []string
	Export     string
	DepOnly    bool
}

// LoadSource type-checks the package in the current directory and those below it.
func LoadSource(t *testing.T) *Source {
	t.Helper()
	source := &Source{
		Info: types.Info{
			Types: map[ast.Expr]types.TypeAndValue{},
			Defs:  map[*ast.Ident]types.Object{},
			Uses:  map[*ast.Ident]types.Object{},
		},
		Positions:   token.NewFileSet(),
		definitions: map[types.Object]ast.Node{},
	}
	exportFiles := map[string]string{}
	openExport := func(path string) (io.ReadCloser, error) { return os.Open(exportFiles[path]) }
	imports := sourceImporter{
		checked:  map[string]*types.Package{},
		compiled: importer.ForCompiler(source.Positions, "gc", openExport),
	}
	config := types.Config{Importer: imports}

	for _, listed := range listPackages(t) {
		if listed.DepOnly {
			exportFiles[listed.ImportPath] = listed.Export
			continue
		}
		files := source.parse(t, listed)
		checked, err := config.Check(listed.ImportPath, source.Positions, files, &source.Info)
		if err != nil {
			t.Fatal(err)
		}
		imports.checked[listed.ImportPath] = checked
		source.Files = append(source.Files, files...)
	}
	for _, file := range source.Files {
		ast.Inspect(file, source.recordDefinition)
	}
	return source
}

// listPackages returns the packages to check and all that they import, each after its imports.
func listPackages(t *testing.T) []listedPackage {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-deps",
		"-json=ImportPath,Dir,GoFiles,Export,DepOnly", "./...")
	list.Stderr = t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	var packages []listedPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var listed listedPackage
		if err := decoder.Decode(&listed); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, listed)
	}
	return packages
}

func (s *Source) parse(t *testing.T, listed listedPackage) []*ast.File {
	t.Helper()
	var files []*ast.File
	for _, name := range listed.GoFiles {
		file, err := parser.ParseFile(s.Positions, filepath.Join(listed.Dir, name), nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	return files
}

// recordDefinition is a visitor for [ast.Inspect] that stays at the top level of a file.
func (s *Source) recordDefinition(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.FuncDecl:
		s.definitions[s.Defs[node.Name]] = node
		return false
	case *ast.ValueSpec:
		for _, name := range node.Names {
			s.definitions[s.Defs[name]] = node
		}
		return false
	}
	return true
}

// Calls returns the calls of one function that root can reach: those in root, in the functions and
// variables that it names, and so on. It does not follow a call through an interface.
// The name is spelled as [types.Func.FullName] spells it.
func (s *Source) Calls(root ast.Node, name string) []*ast.CallExpr {
	var calls []*ast.CallExpr
	seen := map[ast.Node]bool{}
	var visit func(ast.Node) bool
	visit = func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			if s.calleeName(node) == name {
				calls = append(calls, node)
			}
		case *ast.Ident:
			object := s.Uses[node]
			if function, ok := object.(*types.Func); ok {
				object = function.Origin()
			}
			if definition, ok := s.definitions[object]; ok && !seen[definition] {
				seen[definition] = true
				ast.Inspect(definition, visit)
			}
		}
		return true
	}
	ast.Inspect(root, visit)
	return calls
}

func (s *Source) calleeName(call *ast.CallExpr) string {
	name, _ := call.Fun.(*ast.Ident)
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		name = selector.Sel
	}
	if function, ok := s.Uses[name].(*types.Func); ok {
		return function.FullName()
	}
	return ""
}

// sourceImporter prefers the packages that were checked from source, so that a name used in
// one of them resolves to its definition in another.
type sourceImporter struct {
	checked  map[string]*types.Package
	compiled types.Importer
}

func (i sourceImporter) Import(path string) (*types.Package, error) {
	if checked, ok := i.checked[path]; ok {
		return checked, nil
	}
	return i.compiled.Import(path)
}
