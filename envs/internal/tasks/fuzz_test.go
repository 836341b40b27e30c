//go:build unix

package tasks

import (
	"bytes"
	"os"
	"testing"
)

func FuzzRecord(f *testing.F) {
	released, err := os.ReadFile("testdata/format1/b_0000f001/metadata.json")
	must(f, err)
	f.Add(released)
	f.Add([]byte(`{"format":2,"state":7}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		r, err := parseRecord(content)
		if err != nil {
			return
		}
		if again, err := parseRecord(r.encode()); err != nil || !bytes.Equal(again.encode(), r.encode()) {
			t.Errorf("%s does not survive being saved: %v", r.encode(), err)
		}
	})
}
