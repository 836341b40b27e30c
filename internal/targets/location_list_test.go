package targets

import (
	"os"
	"testing"
)

func TestSplitListLocation(t *testing.T) {
	for in, want := range map[string][2]string{
		"web[1-20]:app/":             {"web[1-20]", "app/"},
		"web[1,3]:a[1]:b":            {"web[1,3]", "a[1]:b"},
		"a,b:":                       {"a,b", ""},
		"web[1-9],!web7:/srv":        {"web[1-9],!web7", "/srv"},
		"[::1],me@[::2]:x":           {"[::1],me@[::2]", "x"},
		"ssh://a:22,ssh://b:23:x/y":  {"ssh://a:22,ssh://b:23", "x/y"},
		"ssh://a,b:x":                {"ssh://a,b", "x"},
		"a,ssh://[::1]:22:/x":        {"a,ssh://[::1]:22", "/x"},
		"ssh://web[1-2]:22:x":        {"ssh://web[1-2]:22", "x"},
		"@hosts:app":                 {"@hosts", "app"},
		"@c:/srv:x":                  {"@c", "/srv:x"},
		"@hosts:a,b":                 {"@hosts", "a,b"},
		"@hosts:./a:b":               {"@hosts", "./a:b"},
		"@hosts:log/12:00":           {"@hosts", "log/12:00"},
		"@hosts:web:":                {"@hosts:web", ""},
		"@hosts:web:a:b":             {"@hosts:web", "a:b"},
		"@hosts:web,!@hosts:old:app": {"@hosts:web,!@hosts:old", "app"},
		"@:inv/prod:web:/srv":        {"@inv/prod:web", "/srv"},
		"a,!@:inv/down:x":            {"a,!@inv/down", "x"},
		"@:/etc/fleet:x":             {"@/etc/fleet", "x"},
		"@:./hosts:x":                {"@./hosts", "x"},

		"a,b":              {},
		"a[1]":             {},
		"@hosts":           {},
		"./a,b:c":          {},
		"a,b/c:d":          {},
		"a[1]/b:c":         {},
		":a,b:c":           {},
		"web:a,b:c":        {},
		"web:a[1-2]":       {},
		"me@[::1]:a[1]":    {},
		"ssh://h:22:a,b:c": {},
		"ssh://h/a,b:c":    {},
		"ssh://h:22/a[1]:": {},
		"@types/node:x":    {},
		"@/etc/fleet:x":    {},
		"a,!@inv/down:x":   {},
	} {
		list, path, ok := SplitListLocation(in)
		if [2]string{list, path} != want || ok != (want[0] != "") {
			t.Errorf("SplitListLocation(%q) = %q, %q, %v; want %q", in, list, path, ok, want)
		}
	}
}

func TestAsListLocation(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("@types", 0o700); err != nil {
		t.Fatal(err)
	}
	for in, want := range map[string]string{
		"@inv/prod:web:app": "@:inv/prod:web:app",
		"@/etc/fleet:x":     "@:/etc/fleet:x",
		"a,!@inv/down:x":    "a,!@:inv/down:x",
		"@types/node:x":     "",
		"@scope/package":    "",
		"@hosts:a/b":        "",
		"me@dir/a:b":        "",
	} {
		if word, ok := AsListLocation(in); ok != (want != "") || ok && word != want {
			t.Errorf("AsListLocation(%q) = %q, %v; want %q", in, word, ok, want)
		}
	}
}
