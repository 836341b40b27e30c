package remote_test

import (
	"context"
	"strings"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/testenv"
)

func TestWatcherEndsWithTheConnection(t *testing.T) {
	link := testenv.Serve(t, testenv.Local(t))
	w, err := testenv.Connect(t, link).Watch(t.Context(), []envs.WatchTarget{{Path: "."}}, envs.WatchOptions{})
	must(t, err)
	link.Close()
	if _, err := w.Next(t.Context()); envs.KindOf(err) != envs.ErrConnectionLost {
		t.Errorf("got %v, want a lost connection", err)
	}
	must(t, w.Close())
}

// misreporting is an environment whose watchers name one path, again and again.
type misreporting struct {
	envs.ExecutionEnv
	path string
}

func (m misreporting) Scope(dir string) envs.ExecutionEnv {
	return misreporting{m.ExecutionEnv.Scope(dir), m.path}
}

func (m misreporting) Watch(
	ctx context.Context, targets []envs.WatchTarget, opts envs.WatchOptions,
) (envs.Watcher, error) {
	w, err := m.ExecutionEnv.Watch(ctx, targets, opts)
	return repeating{w, m.path}, err
}

type repeating struct {
	envs.Watcher
	path string
}

func (r repeating) Next(context.Context) (envs.Changes, error) {
	return envs.Changes{Paths: []string{r.path}}, nil
}

func TestWorkerMayNameOnlyWatchedPaths(t *testing.T) {
	dir := t.TempDir() + "/dir"
	for path, allowed := range map[string]bool{
		dir: true, dir + "/a": true, dir + "2": false, dir + "/../a": false, "a": false,
	} {
		env := testenv.Connect(t, testenv.Serve(t, misreporting{testenv.Local(t), path}))
		w, err := env.Watch(t.Context(), []envs.WatchTarget{{Path: dir}}, envs.WatchOptions{})
		must(t, err)
		changes, err := w.Next(t.Context())
		if refused := err != nil && strings.Contains(err.Error(), "makes no sense"); refused == allowed {
			t.Errorf("%s: got %v, %v", path, changes, err)
		}
		must(t, w.Close())
	}
}
