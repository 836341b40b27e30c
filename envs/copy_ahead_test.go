package envs_test

import (
	"os"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

func TestSavedFileGoesAheadOnlyToTheSameDestination(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	env, dir := testenv.Local(t), t.TempDir()
	from, to := envs.Location{Env: env, Path: dir + "/src"}, envs.Location{Env: env, Path: dir + "/dst"}
	opts := envs.CopyOptions{Delete: true}
	check(os.Mkdir(from.Path, 0o700))
	check(os.WriteFile(from.Path+"/f", []byte("1"), 0o600))
	var syncer envs.Syncer
	_, err := syncer.Sync(t.Context(), from, to, opts)
	check(err)

	// A comparison would find the file unchanged.
	report, err := syncer.SyncPaths(t.Context(), from, to, []string{"f"}, opts)
	check(err)
	if report.Copied != 1 {
		t.Fatalf("the file did not go ahead: %+v", report)
	}

	elsewhere, err := os.MkdirTemp("/dev/shm", "awf")
	if err != nil {
		t.Skip("there is no second file system to use")
	}
	defer os.RemoveAll(elsewhere)
	here, err := env.Stat(t.Context(), dir, envs.StatOptions{})
	check(err)
	there, err := env.Stat(t.Context(), elsewhere, envs.StatOptions{})
	check(err)
	if here.ID.Device == there.ID.Device {
		t.Skip("there is no second file system to use")
	}
	check(os.RemoveAll(to.Path))
	check(os.Symlink(elsewhere, to.Path))
	_, err = syncer.SyncPaths(t.Context(), from, to, []string{"f"}, opts)
	if stored, _ := os.ReadDir(elsewhere); !syncer.Stopped() || len(stored) > 0 {
		t.Errorf("got %v, and %v was stored", err, stored)
	}
}
