package copyview

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
)

// caseBlind finds a file of its working directory under any case of its lower-case name.
type caseBlind struct{ envs.ExecutionEnv }

func (c caseBlind) Stat(ctx context.Context, path string, opts envs.StatOptions) (envs.FileInfo, error) {
	return c.ExecutionEnv.Stat(ctx, strings.ToLower(path), opts)
}

func TestSourceDoesNotReplaceAnotherOfAFoldedName(t *testing.T) {
	dir := t.TempDir()
	here, err := local.New(local.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	defer here.Close()
	if err := os.WriteFile(dir+"/a.c", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	blind := caseBlind{here}
	targets := []envs.Location{{Env: blind, Path: "a.c"}, {Env: blind, Path: "b.c"}, {Env: blind, Path: "A.c"}}
	for i, twins := range earlierTwins(targets) {
		copied := false
		copyOne := func(context.Context, envs.Location, envs.Location, envs.CopyOptions) (envs.CopyReport, error) {
			copied = true
			return envs.CopyReport{}, nil
		}
		_, err := unlessTwin(copyOne, twins)(t.Context(), envs.Location{}, targets[i], envs.CopyOptions{})
		isTwin := targets[i].Path == "A.c"
		if copied == isTwin || isTwin && envs.KindOf(err) != envs.ErrExists {
			t.Errorf("%s: copied is %v, with %v", targets[i].Path, copied, err)
		}
	}
}
