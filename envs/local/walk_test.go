package local_test

import (
	"errors"
	"os"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
)

func TestWalkTakesAReplacedDirectoryForVanished(t *testing.T) {
	// The directory is replaced before it is listed, and then between two of its entries.
	for _, after := range []string{"dir", "dir/a"} {
		root := t.TempDir()
		dir := root + "/dir"
		err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(dir+"/a", nil, 0o600), os.WriteFile(dir+"/b", nil, 0o600))
		if err != nil {
			t.Fatal(err)
		}
		env, err := local.New(local.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer env.Close()

		summary, err := env.Walk(t.Context(), root, envs.WalkOptions{}, func(entry envs.Entry) error {
			if entry.Path != after {
				return nil
			}
			return errors.Join(os.RemoveAll(dir), os.WriteFile(dir, nil, 0o600))
		})
		if err != nil || len(summary.Unreadable) > 0 {
			t.Errorf("after %s, the walk gave %+v and %v", after, summary.Unreadable, err)
		}
	}
}
