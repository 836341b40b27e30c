package program

import (
	"io"
	"testing"
)

func TestStderrOutlastsClose(t *testing.T) {
	// The child holds stderr open for as long as that is read.
	const script = `echo the reason >&2; (while sleep 0.01; do printf . >&2 || exit; done) >/dev/null & exit 3`
	p, err := Start([]string{"sh", "-c", script})
	if err != nil {
		t.Fatal(err)
	}
	if code, _ := p.Wait(); code != 3 {
		t.Errorf("the exit code is %d", code)
	}
	p.Close()
	const want = "the reason\n"
	got, err := io.ReadAll(p.Stderr())
	if err != nil || len(got) < len(want) || string(got[:len(want)]) != want {
		t.Errorf("got %q, %v", got, err)
	}
}
