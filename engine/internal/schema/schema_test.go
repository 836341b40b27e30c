package schema

import (
	"encoding/json"
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/awf/awf/internal/wfaproto"
)

func TestEachViolationIsListedWithItsPath(t *testing.T) {
	s, err := Compile(json.RawMessage(`{"required": ["ok"], "additionalProperties": false, "properties": {
		"a/b": {"items": {"$ref": "#/$defs/price"}}, "level": {"enum": ["low", 2]}, "name": {"maxLength": 1}},
		"$defs": {"price": {"type": "number", "minimum": 0.5, "multipleOf": 0.01}}}`))
	if err != nil {
		t.Fatal(err)
	}
	const text = `{"a/b": [19.99, 0.25, "1", 1e999999], "level": "high", "name": "éé", "extra": 1}`
	_, got := s.Check(t.Context(), wfaproto.Input{Text: text})
	want := []string{
		"at /: missing property 'ok'",
		"at /a~1b/1: got 0.25, but minimum is 0.5",
		"at /a~1b/2: got string, want number",
		"at /a~1b/3: 1e999999 is out of range",
		"at /extra: it is not allowed",
		`at /level: it must be one of ["low",2]`,
		"at /name: got 2, but maxLength is 1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestBadSchemasSayWhatIsWrong(t *testing.T) {
	for source, want := range map[string]string{
		`{"properties": {"a": {"type": "strnig"}}}`: `at /properties/a/type: got ["strnig"]`,
		`{"properties": {"a": "string"}}`:           "at /properties/a: got string, want a schema",
		`{"required": true}`:                        "at /required: got boolean, want array",
		`{"items": [{}]}`:                           "at /items: got array, want a schema",
		`{"pattern": "("}`:                          "at /pattern: error parsing regexp",
		`{"minItems": -1}`:                          "must be a count",
		`{"multipleOf": 0}`:                         "must be above 0",
		`{"dependencies": {}}`:                      "older draft",
		`{"$ref": "#/$defs/none"}`:                  "names nothing",
		`{"$ref": "https://example.com/s.json"}`:    "outside this schema",
		`{"allOf": [{"$ref": "#"}]}`:                "without end",
		`{} {}`:                                     "more follows",
	} {
		if _, err := Compile(json.RawMessage(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestFlagsTakeTheTypesOfChoices(t *testing.T) {
	s, err := Compile(json.RawMessage(`{"properties": {"rev": {"anyOf": [{"type": "string"}, {"type": "null"}]},
		"tags": {"oneOf": [{"type": "array", "items": {"type": "string"}}, {"type": "string"}]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	got, violations := s.Check(t.Context(),
		wfaproto.Input{Fields: map[string][]string{"rev": {"123"}, "tags": {"a", "1"}}})
	if string(got) != `{"rev":"123","tags":["a","1"]}` {
		t.Errorf("got %s, %q", got, violations)
	}
}

func TestRecursiveChoicesEnd(t *testing.T) {
	const choice = `{"required": ["a"], "properties": {"a": {"$ref": "#"}}}`
	s, err := Compile(json.RawMessage(`{"type": "object", "anyOf": [` + choice + `,` + choice + `,` + choice + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	nested := strings.Repeat(`{"a":`, 100) + "1" + strings.Repeat("}", 100)
	if _, violations := s.Check(t.Context(), wfaproto.Input{Text: nested}); len(violations) != 1 {
		t.Errorf("got %q", violations)
	}
}

var word = rapid.SampledFrom([]string{"", "a", "b", "ab", "é"})

func values(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{word.AsAny(), rapid.SampledFrom([]any{
		nil, true, json.Number("0"), json.Number("1"), json.Number("1.0"), json.Number("2.5"), json.Number("-3"),
	})}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(values(depth-1), 0, 3).AsAny())
		kinds = append(kinds, rapid.MapOfN(word, values(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func schemas(depth int, leaves ...any) *rapid.Generator[any] {
	if depth == 0 {
		return rapid.SampledFrom(append([]any{true, false, map[string]any{"type": "string"}}, leaves...))
	}
	inner := schemas(depth-1, leaves...)
	distinct := rapid.SliceOfNDistinct(word, 0, 2, rapid.ID)
	operands := map[string]*rapid.Generator[any]{}
	var keywords []string
	add := func(names string, operand *rapid.Generator[any]) {
		for _, keyword := range strings.Fields(names) {
			operands[keyword] = operand
			keywords = append(keywords, keyword)
		}
	}
	add("type", rapid.SampledFrom([]any{
		"null", "boolean", "integer", "number", "array", "object", []any{"string", "integer"},
	}))
	add("const", values(1))
	add("enum", rapid.SliceOfN(values(1), 1, 3).AsAny())
	add("minimum maximum exclusiveMinimum exclusiveMaximum multipleOf", rapid.SampledFrom([]any{0.5, 1, 2.5}))
	add("minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties",
		rapid.IntRange(0, 2).AsAny())
	add("pattern", word.AsAny())
	add("uniqueItems", rapid.Bool().AsAny())
	add("required", distinct.AsAny())
	add("dependentRequired", rapid.MapOfN(word, distinct, 0, 2).AsAny())
	add("not if then else items contains unevaluatedItems", inner)
	add("additionalProperties propertyNames unevaluatedProperties", inner)
	add("allOf anyOf oneOf prefixItems", rapid.SliceOfN(inner, 1, 3).AsAny())
	add("properties patternProperties dependentSchemas", rapid.MapOfN(word, inner, 0, 2).AsAny())
	return rapid.Custom(func(t *rapid.T) any {
		schema := map[string]any{}
		shuffled := rapid.Permutation(keywords).Draw(t, "order")
		for _, keyword := range rapid.SliceOfN(rapid.SampledFrom(shuffled), 1, 4).Draw(t, "keywords") {
			schema[keyword] = operands[keyword].Draw(t, keyword)
		}
		return schema
	})
}

func TestVerdictsAreThoseOfTheReferenceLibrary(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
		_ = flag.Set("rapid.checks", "500")
	}
	rapid.Check(t, func(t *rapid.T) {
		document := schemas(2, map[string]any{"$ref": "#/$defs/shared"}).Draw(t, "schema").(map[string]any)
		document["$defs"] = map[string]any{"shared": schemas(1).Draw(t, "shared")}
		source := encode(document)
		ours, err := Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		compiler := jsonschema.NewCompiler()
		if decoded, err := decode(string(source)); err != nil || compiler.AddResource("awf:schema", decoded) != nil {
			t.Fatalf("cannot load %s", source)
		}
		reference := compiler.MustCompile("awf:schema")
		for _, value := range rapid.SliceOfN(values(2), 10, 10).Draw(t, "values") {
			_, violations := ours.Check(t.Context(), wfaproto.Input{JSON: encode(value)})
			if verdict := reference.Validate(value); (verdict == nil) != (violations == nil) {
				t.Fatalf("%s against %s: got %q, want %v", encode(value), source, violations, verdict)
			}
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"$id":"a/b","$dynamicAnchor":"x","items":{"$dynamicRef":"#x"},`+
		`"$defs":{"n":{"multipleOf":0.5}},"properties":{"n":{"$ref":"#/$defs/n"}}}`, `[{"n":1.5}]`)
	f.Add(`{"anyOf":[{"enum":[1,"a"]},{"type":"array","uniqueItems":true}],"unevaluatedItems":false}`, `[1,1.0]`)
	f.Fuzz(func(t *testing.T, source, input string) {
		s, err := Compile(json.RawMessage(source))
		if err != nil {
			return
		}
		for _, in := range []wfaproto.Input{{Text: input}, {Fields: map[string][]string{"n": {input}}}} {
			if value, violations := s.Check(t.Context(), in); json.Valid(value) == (len(violations) > 0) {
				t.Errorf("got both or neither: %s, %q", value, violations)
			}
		}
	})
}
