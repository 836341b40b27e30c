package targets

import "testing"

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
