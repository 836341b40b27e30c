package copyview

import (
	"context"
	"testing"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
)

func TestWatchGoesOnWhereItWasAfterLosingItsDestination(t *testing.T) {
	f := &watchFixture{T: t, dir: t.TempDir()}
	f.job = &Job{Call: &cli.Call{App: &cli.App{}}, Options: envs.CopyOptions{Delete: true}}
	f.job.Stdout, f.job.Stderr = &f.stdout, &f.stderr
	env, err := local.New(local.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer env.Close()

	// connectOnce lets the watch catch up, and then ends it as a lost connection does.
	connectOnce := func() {
		ctx, lose := context.WithCancelCause(t.Context())
		flushed := make(chan error)
		go func() {
			err := f.job.Flush(ctx)
			lose(envs.ErrConnectionLost)
			flushed <- err
		}()
		err := f.job.Watch(ctx, envs.Location{Env: env, Path: f.dir + "/src"},
			envs.Location{Env: env, Path: f.dir + "/dst"})
		lose(err)
		if err := <-flushed; err != nil {
			t.Fatal(err)
		}
	}

	f.sh("mkdir src; touch src/mine src/theirs src/old")
	connectOnce()
	f.sh("echo edited >dst/theirs; touch dst/built; echo new >src/mine; rm src/old")
	connectOnce()
	f.holds("built mine theirs")
	f.shows("cat dst/mine dst/theirs", "new edited")

	f.sh("mkdir other; mv dst gone; mv other dst")
	connectOnce()
	f.holds("mine theirs")
}
