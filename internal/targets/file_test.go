package targets

import (
	"os"
	"slices"
	"testing"
)

func TestPortsAloneDoNotMakeAnInventory(t *testing.T) {
	t.Chdir(t.TempDir())
	files := map[string]string{"list": "db:2201\ndb:2202 # spare\nw[1-2]:22,x\n", "inv": "db:2201\n"}
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for list, want := range map[string][]string{
		"@list":    {"db:2201", "db:2202", "w1:22", "w2:22", "x"},
		"@inv:all": {"ssh://db:2201"},
	} {
		if got, err := Expand(list); err != nil || !slices.Equal(got, want) {
			t.Errorf("Expand(%q) = %q, %v; want %q", list, got, err, want)
		}
	}
}
