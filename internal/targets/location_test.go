package targets

import (
	"errors"
	"os"
	"testing"
)

func TestSplitLocation(t *testing.T) {
	for in, want := range map[string][2]string{
		"file":              {"local", "file"},
		"./a:b":             {"local", "./a:b"},
		":x":                {"local", ":x"},
		"local:a:b":         {"local", "a:b"},
		"web:":              {"web", ""},
		"me@web:/a:b":       {"me@web", "/a:b"},
		"web:a[1]":          {"web", "a[1]"},
		"me@[::1]:x":        {"me@[::1]", "x"},
		"ssh://h:22/srv/x":  {"ssh://h:22/srv/x", ""},
		"ssh://h:22:x/y":    {"ssh://h:22", "x/y"},
		"ssh://[::1]:22:/x": {"ssh://[::1]:22", "/x"},
	} {
		if target, path := SplitLocation(in); [2]string{target, path} != want {
			t.Errorf("SplitLocation(%q) = %q, %q; want %q", in, target, path, want)
		}
	}
}

func TestSplitNestedAlias(t *testing.T) {
	t.Chdir(t.TempDir())
	config := []byte("Host prod/web1 test/* here/web1 ./x /x *\n")
	if err := errors.Join(os.WriteFile("config", config, 0o600), os.Mkdir("here", 0o700)); err != nil {
		t.Fatal(err)
	}
	for in, want := range map[string][2]string{
		"prod/web1:":        {"prod/web1", ""},
		"me@prod/web1:/a:b": {"me@prod/web1", "/a:b"},
		"test/eu/db:x":      {"test/eu/db", "x"},
		"prod/web1":         {},
		"prod/web2:x":       {},
		"here/web1:x":       {},
		"a/b:c":             {},
		"./x:y":             {},
		"/x:y":              {},
		"./prod/web1:x":     {},
		"ssh://prod/web1:x": {},
	} {
		target, path, ok := SplitNestedAlias(in, "config")
		if [2]string{target, path} != want || ok != (want[0] != "") {
			t.Errorf("SplitNestedAlias(%q) = %q, %q, %v; want %q", in, target, path, ok, want)
		}
	}
}
