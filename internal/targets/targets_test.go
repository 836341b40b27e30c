package targets

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	file := t.TempDir() + "/hosts"
	if err := os.WriteFile(file, []byte("\ufeff# web\r\n a \r\n\r\nb[1-2] # two\ra"), 0o600); err != nil {
		t.Fatal(err)
	}
	for list, want := range map[string]string{
		"web[08-10],db1,web09": "web08 web09 web10 db1",
		"r[1,3]n[9-10]":        "r1n9 r1n10 r3n9 r3n10",
		"me@[::1],":            "me@[::1]",
		"@" + file + ",z":      "a b1 b2 z",
		"ssh://h/a,ssh://b,c":  "ssh://h/a ssh://b c",

		// These are refused.
		"ssh://h/a,b": "", "a[2-1]": "", "a[1": "", "a[x]": "", ",": "", "a[0-10000]": "", "@/no/file": "",
	} {
		if got, err := Expand(list); strings.Join(got, " ") != want || (err == nil) != (want != "") {
			t.Errorf("Expand(%q) = %q, %v", list, got, err)
		}
	}
}

// FuzzHostsFile checks that the way in which a file was saved changes nothing.
func FuzzHostsFile(f *testing.F) {
	f.Add("# web\nweb[01-03],me@[::1]\n\ndb # the one\nr[1,3-4]n[9-10]\n")
	f.Fuzz(func(t *testing.T, clean string) {
		expand := func(content string) []string {
			file := t.TempDir() + "/hosts"
			if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			names, _ := Expand("@" + file)
			return names
		}
		want := expand(clean)
		got := expand("\ufeff" + strings.ReplaceAll(clean, "\n", " \r\n\r\n\t"))
		if !slices.Equal(got, want) || len(want) > Max {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
