package copylist

import "testing"

func TestDirNameIsOneElement(t *testing.T) {
	for target, want := range map[string]string{
		"web1.example":      "web1.example",
		"ssh://me@db:2222":  "me@db:2222",
		"ssh://h/../../etc": "h%2F..%2F..%2Fetc",
		"prod/web1":         "prod%2Fweb1",
		"prod%2Fweb1":       "prod%252Fweb1",
		"..":                "%2E.",
		".":                 "%2E",
	} {
		if got := dirName(target); got != want {
			t.Errorf("dirName(%q) = %q; want %q", target, got, want)
		}
	}
}

func TestTargetsShareNoDirectory(t *testing.T) {
	for _, targets := range [][]string{{"web", "db", "Web"}, {"web", "ssh://web"}} {
		if checkDirNames(targets) == nil {
			t.Errorf("%q were accepted", targets)
		}
	}
	if err := checkDirNames([]string{"web", "me@web", "ssh://web:2222", "ssh://web/srv"}); err != nil {
		t.Error(err)
	}
}
