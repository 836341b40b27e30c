package schema

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/awf/awf/internal/wfaproto"
)

// numbered joins count copies of format, in which %[1]d is the copy's number and %[2]d the next.
func numbered(count int, format string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i, i+1)
	}
	return strings.Join(parts, ",")
}

func nested(depth int, open, core, end string) string {
	return strings.Repeat(open, depth) + core + strings.Repeat(end, depth)
}

// refusal returns what is wrong with the schema or else with text, or "".
func refusal(ctx context.Context, source, text string) string {
	s, err := Compile(json.RawMessage(source))
	if err != nil {
		return err.Error()
	}
	_, violations := s.Check(ctx, wfaproto.Input{Text: text})
	return strings.Join(violations, "\n")
}

func TestWorkIsLinear(t *testing.T) {
	doubling := func(top, keyword string) string {
		level := `"d%[1]d": {"` + keyword + `": [{"$ref": "#/$defs/d%[2]d"}, {"$ref": "#/$defs/d%[2]d"}]}`
		return `{` + top + `"$ref": "#/$defs/d0", "$defs": {` + numbered(60, level) + `, "d60": {"type": "object"}}}`
	}
	const choice = `{"items": {"$dynamicRef": "#x"}}`
	words := "[" + numbered(4000, `"word%[1]d"`) + "]"
	longKey := `{"` + strings.Repeat("k", 1000) + `":`
	for name, c := range map[string]struct{ source, text, want string }{
		"allOf":       {doubling("", "allOf"), "{}", ""},
		"anyOf":       {doubling("", "anyOf"), "1", "want object"},
		"anchored":    {doubling(`"$dynamicAnchor": "x",`, "allOf"), "{}", ""},
		"unevaluated": {doubling(`"unevaluatedProperties": false,`, "allOf"), `{"a": 1}`, "not allowed"},
		"dynamic": {
			`{"$dynamicAnchor": "x", "allOf": [` + choice + "," + choice + "]}", nested(99, "[", "", "]"), "",
		},
		"contains":    {`{"contains": {"$ref": "#"}, "items": {"$ref": "#"}}`, nested(99, "[", "1", "]"), ""},
		"enum":        {`{"items": {"enum": ` + words + "}}", words, ""},
		"enum missed": {`{"items": {"enum": ` + words + "}}", "[" + numbered(4000, "%[1]d") + "]", "one of"},
		"long keys": {
			`{"type": "object", "additionalProperties": {"$ref": "#"}}`, nested(1000, longKey, "1", "}"), "want",
		},
		"unique":      {`{"uniqueItems": true, "items": {"$ref": "#"}}`, nested(999, "[", words, "]"), ""},
		"deep schema": {nested(499, `{"properties":`+longKey, "{}", "}}"), "1", ""},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := refusal(t.Context(), c.source, c.text)
		runtime.ReadMemStats(&after)
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %.200q, want %q", name, got, c.want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 64<<20 {
			t.Errorf("%s: it allocated %d MiB", name, allocated>>20)
		}
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	anchors := func(count int) string {
		return `{"allOf": [` + numbered(count, `{"$id": "r%[1]d", "$dynamicAnchor": "x"}`) + "]}"
	}
	// The root and each level of the value take a chain of 100 subschemas.
	chain := `{"$ref": "#/$defs/d0", "$defs": {` + numbered(98, `"d%[1]d": {"$ref": "#/$defs/d%[2]d"}`) +
		`, "d98": {"items": {"$ref": "#/$defs/d0"}}}}`
	for _, c := range []struct{ source, text, want string }{
		{"{}", nested(1000, "[", "", "]"), ""},
		{"{}", nested(1001, "[", "", "]"), "1,000 deep"},
		{"{}", strings.Repeat("[", 1<<20), "1,000 deep"},
		{nested(1000, `{"not":`, "{}", "}"), "1", "1,000 deep"},
		{`{"minimum": 0}`, strings.Repeat("1", 10_000), ""},
		{`{"minimum": 0}`, strings.Repeat("1", 10_001), "10,000 characters"},
		{anchors(1000), "1", ""},
		{anchors(1002), "1", "1,000 ways"},
		{chain, nested(999, "[", "1", "]"), ""},
		{
			strings.Replace(chain, `"d98": {`, `"d98": {"$ref": "#/$defs/e"}, "e": {`, 1),
			nested(999, "[", "1", "]"), "100,000",
		},
	} {
		got := refusal(t.Context(), c.source, c.text)
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%.30s against %.30s: got %.200q, want %q", c.text, c.source, got, c.want)
		}
	}
}

func TestStepsAreBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes every step")
	}
	source := `{"items": {"required": [` + strings.Repeat(`"a",`, 9999) + `"a"]}}`
	text := "[" + strings.Repeat(`{"a": 1},`, 1999) + `{"a": 1}]`
	if got := refusal(t.Context(), source, text); got != errTooManySteps.Error() {
		t.Errorf("got %q", got)
	}
}

func TestCheckEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := refusal(ctx, `{"not": false}`, "1"); got != context.Canceled.Error() {
		t.Errorf("got %q", got)
	}
}

func TestDynamicReferenceMeansTheOutermostAnchor(t *testing.T) {
	const source = `{"anyOf": [{"$ref": "numbers"}, {"$ref": "strings"}], "$defs": {
		"list": {"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"i": {"$dynamicAnchor": "item"}}},
		"n": {"$id": "numbers", "$ref": "list", "$defs": {"i": {"$dynamicAnchor": "item", "type": "number"}}},
		"s": {"$id": "strings", "$ref": "list", "$defs": {"i": {"$dynamicAnchor": "item", "type": "string"}}}}}`
	for text, fits := range map[string]bool{`[1]`: true, `["a"]`: true, `[1, "a"]`: false} {
		if got := refusal(t.Context(), source, text); (got == "") != fits {
			t.Errorf("%s: got %q", text, got)
		}
	}
}
