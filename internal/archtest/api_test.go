package archtest

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/promise"
)

func TestGoAPIIsAsPromised(t *testing.T) {
	exportData := map[string]string{}
	var public []string
	for line := range strings.Lines(goList(t, "-export", "-deps", "-f", "{{.ImportPath}} {{.Name}} {{.Export}}")) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		path, name := fields[0], fields[1]
		exportData[path] = fields[2]
		if strings.HasPrefix(path, module) && name != "main" && !strings.Contains(path, "/internal/") {
			public = append(public, path)
		}
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exportData[path])
	})
	var api features
	for _, path := range public {
		pkg, err := packages.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			api.object(pkg.Scope().Lookup(name))
		}
	}
	promise.Check(t, "testdata/api.txt", api)
}

// features has a line for each thing that a program can depend on.
type features []string

func (f *features) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

func (f *features) object(object types.Object) {
	if !object.Exported() {
		return
	}
	name := object.Pkg().Name() + "." + object.Name()
	switch object := object.(type) {
	case *types.Const:
		f.add("%s const %s = %s", name, spell(object.Type()), object.Val().ExactString())
	case *types.TypeName:
		f.definition(name, object.Type())
	default:
		f.add("%s %s", name, spell(object.Type()))
	}
}

func (f *features) definition(name string, defined types.Type) {
	switch underlying := defined.Underlying().(type) {
	case *types.Struct:
		f.add("%s type struct", name)
		for i, field := range slices.Collect(underlying.Fields()) {
			if field.Exported() {
				f.add("%s", strings.TrimSpace(fmt.Sprintf("%s.%s %s %s",
					name, field.Name(), spell(field.Type()), underlying.Tag(i))))
			}
		}
	case *types.Interface:
		// Unless it is sealed, one more method would break those who implement it.
		if slices.ContainsFunc(slices.Collect(underlying.Methods()),
			func(m *types.Func) bool { return !m.Exported() }) {
			f.add("%s type sealed interface", name)
		} else {
			f.add("%s type interface of %d methods", name, underlying.NumMethods())
		}
	default:
		f.add("%s type %s", name, spell(underlying))
	}
	onValue := types.NewMethodSet(defined)
	for _, set := range []*types.MethodSet{onValue, types.NewMethodSet(types.NewPointer(defined))} {
		for method := range set.Methods() {
			m := method.Obj()
			if m.Name() == "CopyCalls" {
				continue // It is documented as not for callers.
			}
			if m.Exported() && set == onValue {
				f.add("%s.%s %s", name, m.Name(), spell(m.Type()))
			} else if m.Exported() && onValue.Lookup(nil, m.Name()) == nil {
				f.add("%s.%s on a pointer %s", name, m.Name(), spell(m.Type()))
			}
		}
	}
}

// spell writes a type without the names of its parameters, which are no promise.
func spell(t types.Type) string {
	signature, isFunc := t.(*types.Signature)
	if !isFunc {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) string {
		var spelled []string
		for variable := range tuple.Variables() {
			spelled = append(spelled, spell(variable.Type()))
		}
		return strings.Join(spelled, ", ")
	}
	variadic := map[bool]string{true: "..."}[signature.Variadic()]
	return strings.TrimSuffix(fmt.Sprintf("func(%s%s) (%s)",
		list(signature.Params()), variadic, list(signature.Results())), " ()")
}
