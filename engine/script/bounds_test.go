package script

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func TestDeepValuesAreRefused(t *testing.T) {
	const prelude = `
def text(n): return "[" * n + "]" * n
def deep(n, wrap=lambda x: [x]):
    x = 1
    for _ in range(n): x = wrap(x)
    return x
def cycle():
    x = []
    x.extend([x, x])
    return x
def append(value):
    text = "%s"
    text %= value
def main(wf): return `
	for expression, want := range map[string]string{
		`len(json.decode(text(1000)))`:                      "",
		`json.decode(text(1001))`:                           "json.decode: it is nested more than 1,000 deep",
		`json.decode("[" * 5000000)`:                        "1,000 deep",
		`json.decode("[" * 5000000, default=1)`:             "",
		`json.indent(text(1001))`:                           "1,000 deep",
		`json.encode(deep(1000))`:                           "",
		`json.encode(deep(1001))`:                           "1,000 deep",
		`json.encode_indent(deep(1001, lambda x: (x,)))`:    "1,000 deep",
		`json.encode(deep(1001, lambda x: {"a": x}))`:       "1,000 deep",
		`json.encode(cycle())`:                              "cycle",
		`deep(1000)`:                                        "",
		`deep(1001)`:                                        "1,000 deep",
		`wf.catch(lambda: deep(1000))`:                      "1,000 deep",
		`wf.stage("s", lambda: deep(1001))`:                 "1,000 deep",
		`str(cycle())`:                                      "",
		`str(deep(10000, lambda x: (x,)))`:                  "",
		`str(deep(10001))`:                                  "str: it is nested more than 10,000 deep",
		`wf.log(deep(10001))`:                               "log: it is nested more than 10,000 deep",
		`"%s" % deep(10001)`:                                "%: it is nested more than 10,000 deep",
		`"%(a)r" % {"a": deep(10001)}`:                      "10,000 deep",
		`append(deep(10001))`:                               "10,000 deep",
		`"{}".format(deep(10001))`:                          "format: it is nested more than 10,000 deep",
		`"{a}".format(a=deep(10001))`:                       "10,000 deep",
		`sorted([deep(10001)], key="{}".format)`:            "10,000 deep",
		`print(1, {deep(10000, lambda x: (x,)): "as key"})`: "10,000 deep",
	} {
		err := execute(t, prelude+expression).Err
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %.200v, want %q", expression, err, want)
		}
	}
}

func TestFormattingKeepsItsMeaning(t *testing.T) {
	for expression, want := range map[string]string{
		`"%s-%d" % ("a", 7 % len("abcd")) == "a-3"`:    "",
		`"{} {b}".format("%s" % [1], b=2) == "[1] 2"`:  "",
		`str("".format) == str(getattr("", "format"))`: "",
		`"%d" % [1]`:    ":2:14: %d format requires integer",
		`"{}".format()`: ":2:20: format: tuple index out of range",
		`[].format`:     ":2:11: list has no .format field or method",
	} {
		err := execute(t, "def main(wf):\n if not "+expression+": fail('it is false')").Err
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
}

func TestValueThatRepeatsItsPartsIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it counts every part")
	}
	for _, use := range []string{"large", "wf.each('s', [large], len)"} {
		err := execute(t, "large = ((0,) * 9999,) * 5000\ndef main(wf): return "+use).Err
		if err == nil || !strings.Contains(err.Error(), "50 million parts") {
			t.Errorf("%s: got %v", use, err)
		}
	}
}

func TestLongChainsAreRefused(t *testing.T) {
	const head = "def main(wf):\n while True: return "
	if err := execute(t, head+"1"+strings.Repeat("*1", maxSyntaxDepth-10)).Err; err != nil {
		t.Error(err)
	}
	for _, link := range []string{"*1", ".a", "()", " if 1"} {
		err := execute(t, head+"[0 for _ in wf"+strings.Repeat(link, maxSyntaxDepth)+"]").Err
		if err == nil || !strings.Contains(err.Error(), "a chain of 100,000") {
			t.Errorf("%s: got %.200v", link, err)
		}
	}
}

func TestStartIsSilentWithFewAddresses(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux is known to enforce ulimit -v")
	}
	output, err := exec.Command("sh", "-c", `ulimit -v 4000000 && exec "$0" -test.list '^$'`,
		os.Args[0]).CombinedOutput()
	if err != nil && strings.Contains(string(output), "Sanitizer") {
		t.Skip("the race detector needs more addresses")
	}
	if err != nil || strings.Contains(string(output), "Starlark") {
		t.Errorf("got %v: %s", err, output)
	}
}
