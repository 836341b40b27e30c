package promise

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strings"
)

// JSONFields describes what encoding/json makes of an expression, which is a struct, a pointer
// to one, or a map literal with constant keys. Each field, at any depth, has up to three lines:
//
//	.changes[].path is of type string
//	.changes[].path is always present
//	.changes[].path is never null
//
// Each guarantee has a line of its own, so a field that gains a guarantee loses no line.
func (s *Source) JSONFields(value ast.Expr) ([]string, error) {
	var d jsonDescription
	switch shape := dereference(s.TypeOf(value)).Underlying().(type) {
	case *types.Struct:
		d.addFields("", shape, false)
	case *types.Map:
		d.addKeys(s, value, shape)
	default:
		d.err = fmt.Errorf("the fields of a value of type %s are not known", s.TypeOf(value))
	}
	if d.err != nil {
		return nil, fmt.Errorf("%s: %w", s.Positions.Position(value.Pos()), d.err)
	}
	return d.lines, nil
}

// jsonDescription collects the lines of [Source.JSONFields].
type jsonDescription struct {
	lines []string
	err   error
}

func (d *jsonDescription) add(path, fact string) {
	d.lines = append(d.lines, path+" is "+fact)
}

func (d *jsonDescription) addKeys(s *Source, value ast.Expr, shape *types.Map) {
	literal, ok := value.(*ast.CompositeLit)
	if !ok {
		d.err = fmt.Errorf("the keys of this %s are not known", shape)
		return
	}
	for _, element := range literal.Elts {
		key := s.Types[element.(*ast.KeyValueExpr).Key].Value
		if key == nil {
			d.err = fmt.Errorf("a key of this %s is not a constant", shape)
			return
		}
		d.addField("."+constant.StringVal(key), shape.Elem(), nil, false)
	}
}

// addFields describes the fields of a struct. They are all optional if the struct is embedded
// through a pointer.
func (d *jsonDescription) addFields(path string, shape *types.Struct, optional bool) {
	for i := range shape.NumFields() {
		field := shape.Field(i)
		tag := reflect.StructTag(shape.Tag(i)).Get("json")
		if tag == "-" {
			continue
		}
		name, options, _ := strings.Cut(tag, ",")
		embedded, isStruct := dereference(field.Type()).Underlying().(*types.Struct)
		switch {
		case field.Embedded() && isStruct && name == "":
			d.addFields(path, embedded, optional || isPointer(field.Type()))
		case field.Exported():
			d.addField(path+"."+cmp.Or(name, field.Name()), field.Type(), strings.Split(options, ","), optional)
		}
	}
}

// addField describes one field, given the options of its tag.
func (d *jsonDescription) addField(path string, t types.Type, options []string, optional bool) {
	_, isStruct := t.Underlying().(*types.Struct)
	omitsZero := slices.Contains(options, "omitzero") || slices.Contains(options, "omitempty") && !isStruct
	if !omitsZero && !optional {
		d.add(path, "always present")
	}

	kind := d.addValue(path, dereference(t))
	if slices.Contains(options, "string") {
		kind = "quoted " + kind
	}
	d.add(path, "of type "+kind)

	if kind != "any" && (omitsZero || !canBeNil(t)) {
		d.add(path, "never null")
	}
}

// addValue describes what a value contains, and returns the name of its JSON type.
func (d *jsonDescription) addValue(path string, t types.Type) string {
	switch {
	case t.String() == "time.Time":
		return "time"
	case hasMethod(t, "MarshalJSON"):
		return "any"
	case hasMethod(t, "MarshalText"):
		return "string"
	}

	switch shape := t.Underlying().(type) {
	case *types.Basic:
		return basicKind(shape)
	case *types.Struct:
		d.addFields(path, shape, false)
		return "object"
	case *types.Map:
		return "map of " + d.addValue(path+".*", dereference(shape.Elem()))
	case *types.Slice:
		if types.Identical(shape.Elem(), types.Typ[types.Byte]) {
			return "base64"
		}
		return "array of " + d.addValue(path+"[]", dereference(shape.Elem()))
	}
	return "any"
}

func basicKind(t *types.Basic) string {
	switch info := t.Info(); {
	case info&types.IsBoolean != 0:
		return "boolean"
	case info&types.IsInteger != 0:
		return "integer"
	case info&types.IsFloat != 0:
		return "number"
	}
	return "string"
}

func hasMethod(t types.Type, name string) bool {
	return types.NewMethodSet(t).Lookup(nil, name) != nil
}

func canBeNil(t types.Type) bool {
	return types.AssignableTo(types.Typ[types.UntypedNil], t)
}

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}

func dereference(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}
