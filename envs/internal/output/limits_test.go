package output

import (
	"strings"
	"testing"

	"github.com/awf/awf/envs"
)

func TestKeptOutputIsBounded(t *testing.T) {
	r, err := New(envs.ExecOptions{})
	if err != nil {
		t.Fatal(err)
	}
	r.stdout.kept = make([]byte, 256<<20-1, 256<<20) // untouched, it takes no memory
	if err := r.Deliver(envs.Stdout, []byte("x")); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	err = r.Deliver(envs.Stdout, []byte("x"))
	if envs.KindOf(err) != envs.ErrTooLarge || !strings.Contains(err.Error(), "over 256 MiB") {
		t.Errorf("past the limit: %v", err)
	}
}
