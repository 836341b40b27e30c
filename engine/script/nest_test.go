package script

import (
	"strings"
	"testing"

	"github.com/awf/awf/engine"
)

// In these tests the value of a stage is the number of the attempt that ran it.
const nestHead = `
def s(name): return wf.stage(name, lambda: N)
def steps(names): return [s(name) for name in names.elems()]
def side_by_side(*branches): return wf.parallel([(lambda b: lambda: steps(b))(b) for b in branches])
`

// nestAttempt makes attempt n at the run under root, which redoes the stage from unless that is empty.
func nestAttempt(t *testing.T, root, n, from, body string) string {
	t.Helper()
	attempt := attempts(t, engine.Options{Root: root, ID: "one", Continue: n != "1", FromStage: from})
	return attempt("N = " + n + nestHead + body)
}

func TestWhichInnerStagesAreReused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ first, second, want string }{
		"in a stage": {
			`wf.stage("p", lambda: [steps("ab"), fail()])`,
			`wf.stage("p", lambda: steps("abc"))`, "[1,1,2]",
		},
		"up to the first with no value": {
			`wf.stage("p", lambda: [steps("ab"), fail()])`,
			`wf.stage("p", lambda: steps("axb"))`, "[1,2,2]",
		},
		"not after an earlier outer stage has run": {
			`wf.stage("p", lambda: [steps("ab"), fail()])`,
			`[s("new"), wf.stage("p", lambda: steps("ab"))]`, "[2,[2,2]]",
		},
		"items do not affect each other": {
			`wf.each("p", [1, 2], lambda i: [steps("ab"), i == 2 and fail()], limit=1)`,
			`wf.each("p", [0, 1, 2], lambda i: steps("abc"), limit=1)`, "[[2,2,2],[[1,1],false],[1,1,2]]",
		},
		"each within each": {
			`wf.each("p", [1], lambda _: wf.each("q", [1, 2], lambda i: [s("a"), i == 1 or fail()], limit=1))`,
			`wf.each("p", [1], lambda _: wf.each("q", [1, 2], lambda i: steps("ab")))`, "[[[1,true],[1,2]]]",
		},
		"branches do not affect each other, but what follows them": {
			`wf.stage("p", lambda: [s("a"), side_by_side("bc", "de"), s("f"), fail()])`,
			`wf.stage("p", lambda: [s("a"), side_by_side("bxc", "de"), s("f")])`, "[1,[[1,2,2],[1,1]],2]",
		},
		"a later call of parallel follows an earlier one": {
			`wf.stage("p", lambda: [side_by_side("a", "b"), side_by_side("c", "d"), fail()])`,
			`wf.stage("p", lambda: [side_by_side("ax", "b"), side_by_side("c", "d")])`, "[[[1,2],[1]],[[2],[2]]]",
		},
		"not those of an item that was known by its position": {
			`wf.each("p", [lambda: 1], lambda _: [s("a"), fail()])`,
			`wf.each("p", [lambda: 1, lambda: 2], lambda _: s("a"))`, "[2,2]",
		},
		"not for a name that only spells the path": {
			`wf.stage("p", lambda: [s("a"), fail()])`,
			`s("p/a")`, "2",
		},
	} {
		root := t.TempDir()
		nestAttempt(t, root, "1", "", c.first)
		if got := nestAttempt(t, root, "2", "", "return "+c.second); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		if got := nestAttempt(t, root, "3", "", "return "+c.second); got != c.want {
			t.Errorf("%s: the third attempt got %s, want %s", name, got, c.want)
		}
	}
}

func TestFromStageTakesAPath(t *testing.T) {
	t.Parallel()
	const body = `return [
    s("first"),
    wf.each("e", ["x", "y"], lambda _: [s("a"), side_by_side("bc", "d"), s("f")]),
    s("last"),
]`
	const kept = "[1,[[1,1],[1]],1]"
	for from, want := range map[string]string{
		"last":  "[1,[" + kept + "," + kept + "],2]",
		"e/y/f": "[1,[" + kept + ",[1,[[1,1],[1]],2]],2]",
		"e/x/b": "[1,[[1,[[2,2],[1]],2]," + kept + "],2]",
		"e/x/d": "[1,[[1,[[1,1],[2]],2]," + kept + "],2]",
		"e/x":   "[1,[[2,[[2,2],[2]],2]," + kept + "],2]",
		"e":     "[1,[[2,[[2,2],[2]],2],[2,[[2,2],[2]],2]],2]",
		"e/z":   `run workflow/one has no stage "e/z"`,
	} {
		root := t.TempDir()
		nestAttempt(t, root, "1", "", body)
		if got := nestAttempt(t, root, "2", from, body); got != want {
			t.Errorf("from %s: got %s, want %s", from, got, want)
		}
	}
}

func TestNestingWithinOneAttempt(t *testing.T) {
	t.Parallel()
	const deep = "def deep(n): return wf.stage('d', lambda: deep(n - 1)) if n else 'bottom'\n"
	const retry = `
ran = []
def flaky():
    wf.stage("a", lambda: ran.append("a"))
    ran.append("rest")
    return ran if len(ran) > 2 else fail()
wf.catch(lambda: wf.stage("p", flaky))
return wf.stage("p", flaky)`
	for body, want := range map[string]string{
		retry:                    `["a","rest","rest"]`,
		deep + "return deep(32)": `"bottom"`,
		deep + "return deep(33)": "nested more than 32 deep",

		`wf.stage("p", lambda: steps("aa"))`:            `already a stage called "p/a"`,
		`wf.stage("p", lambda: side_by_side("a", "a"))`: `already a stage called "p/a"`,
		`wf.each("p", [1, "1"], lambda _: s("a"))`:      `already a stage called "p/1/a"`,
		`return wf.each("p", [7, 7], lambda _: s("a"))`: "[1,1]",

		`wf.parallel([lambda: wf.stage("a", lambda: wf.sleep("1h")), ` +
			`lambda: wf.stage("b", lambda: wf.sleep("1h"))])`: "cannot start beside",
	} {
		if got := nestAttempt(t, t.TempDir(), "1", "", body); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestItemsStartInTheOrderOfTheirList(t *testing.T) {
	t.Parallel()
	var started string
	onEvent := func(e engine.Event) {
		if e.Type == engine.EventItemStarted {
			started += e.Name
		}
	}
	attempts(t, engine.Options{Root: t.TempDir(), OnEvent: onEvent})(`wf.each("p", range(10), str)`)
	if started != "0123456789" {
		t.Errorf("got %s", started)
	}
}

func TestDeclaringAnAgentAgain(t *testing.T) {
	t.Parallel()
	const head = "tools = {'t': wf.tool('a tool', str)}\nfirst = wf.agent('a', harness='claude', tools=tools)\n"
	for settings, want := range map[string]string{
		"harness='claude', tools=tools":                                      "true",
		"harness='claude', tools=tools, env=wf.open('local'), access='edit'": "true",
		"harness='codex', tools=tools":                                       "with another harness",
		"harness='claude', tools=tools, model='m'":                           "with another model",
		"harness='claude', tools=tools, env=wf.open('web1')":                 "with another environment",
		"harness='claude', tools=tools, cwd='d'":                             "with another directory",
		"harness='claude', tools=tools, access='read'":                       "with another level of access",
		"harness='claude', tools=tools, args=['-x']":                         "with another list of flags",
		"harness='claude', tools=tools, effort='low'":                        "with another effort",
		"harness='claude'":                                                   "with another set of tools",
	} {
		got := attempts(t, engine.Options{Root: t.TempDir()})(head + "return first == wf.agent('a', " + settings + ")")
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}
