package script

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awf/awf/engine"
)

// attempts returns a function that makes the next attempt at one run. It takes the body of main,
// in which ann, bob, cat and dan are agents, and returns the run's value or its error.
func attempts(t *testing.T, opts engine.Options) func(body string) string {
	const head = `
def build(): pass
def lint(): pass
def main(wf):
    ann, bob, cat, dan = [wf.agent(key, command="true") for key in ["ann", "bob", "cat", "dan"]]
    `
	path := filepath.Join(t.TempDir(), "main.star")
	return func(body string) string {
		t.Helper()
		source := head + strings.ReplaceAll(body, "\n", "\n    ")
		if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		workflow, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		result := engine.Execute(t.Context(), workflow, opts)
		opts.Continue = true
		if result.Err != nil {
			return result.Err.Error()
		}
		return string(result.Value)
	}
}

func TestItemsAreKnownByName(t *testing.T) {
	// The value of an item is the number of the attempt that ran it.
	for _, c := range []struct{ first, second, key, want string }{
		{"[ann, bob]", "[cat, ann, bob]", "None", "[2,1,1]"},
		{"[ann, bob]", "[cat, ann]", "None", "[2,1]"},
		{"[(ann, 1), (bob, 1)]", "[(cat, 1), (bob, 1)]", "None", "[2,1]"},
		{"[{'by': [ann]}]", "[{'by': [bob]}, {'by': [ann]}]", "None", "[2,1]"},
		{"[wf.participant('p')]", "[wf.participant('q'), wf.participant('p')]", "None", "[2,1]"},
		{"[wf.open('a')]", "[wf.open('a', sudo=True), wf.open('b'), wf.open('a')]", "None", "[2,2,1]"},
		{"[build]", "[lint, build]", "None", "[2,1]"},
		{"[lambda: 1, lambda: 2]", "[lambda: 1, lambda: 2]", "None", "[1,1]"},
		{"[lambda: 1, 'a']", "[lambda: 1, lambda: 2, 'a']", "None", "[2,2,1]"},
		{"[ann.run]", "[bob.run, ann.run]", "None", "[2,2]"},
		{"[('a', lambda: 1)]", "[('b', lambda: 1), ('a', lambda: 1)]", "None", "[2,1]"},
		{"[('a', lambda: 1)]", "[('a', lambda: 0), ('a', lambda: 1)]", "None", "[2,2]"},
		{"[('a', 1), ('b', 1)]", "[('c', 1), ('b', 7)]", "lambda item: item[0]", "[2,1]"},
	} {
		attempt := attempts(t, engine.Options{Root: t.TempDir()})
		attempt("wf.each('s', " + c.first + ", lambda _: 1, key=" + c.key + ")")
		got := attempt("return wf.each('s', " + c.second + ", lambda _: 2, key=" + c.key + ")")
		if got != c.want {
			t.Errorf("%s, then %s: got %s, want %s", c.first, c.second, got, c.want)
		}
	}
}

func TestItemsWithNoNameStayForgotten(t *testing.T) {
	attempt := attempts(t, engine.Options{Root: t.TempDir()})
	attempt("wf.each('s', [lambda: 1], lambda _: 1)")
	attempt("wf.each('s', [lambda: 1, lambda: 2], lambda _: 2)")
	if got := attempt("return wf.each('s', [lambda: 2], lambda _: 3)"); got != "[3]" {
		t.Errorf("got %s", got)
	}
}

func TestBadKeysOfItems(t *testing.T) {
	for key, want := range map[string]string{
		"lambda _: 'same'":    `items 0 and 1 have the same key, "same"`,
		"lambda _: None":      "which is no name",
		"lambda _: [build]":   "which is no name",
		"lambda _: fail('x')": "fail: x",
		"'name'":              "want callable",
	} {
		got := attempts(t, engine.Options{Root: t.TempDir()})("wf.each('s', [1, 2], str, key=" + key + ")")
		if !strings.Contains(got, want) {
			t.Errorf("key=%s: got %s, want %s", key, got, want)
		}
	}
}

// The record is what the first release made of testdata/format1/crew.star. It gave all agents one name,
// so it cannot say which of them a value belongs to.
func TestItemsOfFormat1(t *testing.T) {
	const body = `
def work(agent): return "new " + agent.key
return [
    wf.each("steps", [lambda: "new 1", lambda: "new 2"], lambda step: step()),
    wf.each("pairs", PAIRS, lambda pair: work(pair[0])),
    wf.each("crew", CREW, work),
]`
	const reused = `[["old 1","old 2"],`
	for _, c := range []struct{ pairs, crew, want string }{
		{`[(bob, "x"), (ann, "x")]`, "[bob, ann, dan]", `["new bob","new ann"],["new bob","new ann","new dan"]]`},
		{`[(cat, "x"), (bob, "x")]`, "[cat, ann]", `["new cat","new bob"],["new cat","new ann"]]`},
	} {
		root := t.TempDir()
		if err := os.CopyFS(root, os.DirFS("testdata/format1")); err != nil {
			t.Fatal(err)
		}
		attempt := attempts(t, engine.Options{Root: root, Name: "crew", ID: "half", Continue: true})
		got := attempt(strings.NewReplacer("PAIRS", c.pairs, "CREW", c.crew).Replace(body))
		if got != reused+c.want {
			t.Errorf("%s: got %s, want %s", c.crew, got, reused+c.want)
		}
	}
}

func TestValuesThatCannotBeSaved(t *testing.T) {
	const nest = "def nest(n):\n  v = 0\n  for _ in range(n): v = [v]\n  return v\n" +
		"loop = []\nloop.append({'a': loop})\n"
	for body, want := range map[string]string{
		"wf.stage('s', lambda: nest(1000))\nreturn 'saved'":       `"saved"`,
		"wf.each('s', [1], lambda _: nest(1000))\nreturn 'saved'": `"saved"`,
		"return nest(1000)":                        "[[0]]",
		"return nest(1001)":                        "more than 1,000 deep",
		"wf.stage('s', lambda: nest(1001))":        "more than 1,000 deep",
		"wf.each('s', [1], lambda _: nest(1001))":  "more than 1,000 deep",
		"wf.each('s', [nest(1001)], lambda _: 1)":  "more than 1,000 deep",
		"return loop":                              "main's value",
		"wf.stage('s', lambda: loop)":              `the value of stage "s"`,
		"return wf.each('s', [loop], lambda _: 1)": "[1]",
	} {
		attempt := attempts(t, engine.Options{Root: t.TempDir()})
		if got := attempt(nest + body); !strings.Contains(got, want) {
			t.Errorf("%s: got %.200s, want %s", body, got, want)
		}
		if got := attempt("return 1"); got != "1" {
			t.Errorf("%s: the next attempt gave %.200s", body, got)
		}
	}
}
