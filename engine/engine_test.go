package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestEndings(t *testing.T) {
	for _, c := range []struct {
		sleep, cancelAfter time.Duration
		err                error
		want               engine.Ending
	}{
		{0, time.Hour, nil, engine.Completed},
		{0, time.Hour, errors.New("broken"), engine.Failed},
		{0, time.Hour, envs.ErrTimeout, engine.Failed},
		{0, time.Hour, &engine.StopError{}, engine.Stopped},
		{0, time.Hour, &envs.Error{Kind: envs.ErrConnectionLost}, engine.Stopped},
		{time.Hour, time.Hour, nil, engine.TimedOut},
		{time.Hour, time.Second, nil, engine.Cancelled},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.cancelAfter)
			defer cancel()
			result := engine.Execute(ctx, func(ctx context.Context, run *engine.Run) (json.RawMessage, error) {
				return nil, errors.Join(run.Sleep(ctx, c.sleep), c.err)
			}, engine.Options{Root: t.TempDir(), Timeout: time.Minute})
			if result.Ending != c.want || (result.Err == nil) != (c.want == engine.Completed) {
				t.Errorf("%+v: got %+v", c, result)
			}
		})
	}
}

func TestATargetIsConnectedOnceWhenFirstUsed(t *testing.T) {
	var opened []envs.ExecutionEnv
	open := func(_ context.Context, to engine.Destination) (envs.ExecutionEnv, error) {
		if to.Target != "used" {
			t.Errorf("connected to %s", to.Target)
		}
		env, err := local.New(local.Options{})
		opened = append(opened, env)
		return env, err
	}
	var kept *engine.Env
	engine.Execute(t.Context(), func(ctx context.Context, run *engine.Run) (json.RawMessage, error) {
		kept = run.Open("used", engine.OpenOptions{})
		var users sync.WaitGroup
		for _, dir := range []string{"/a", "/b", "/a"} {
			users.Go(func() {
				var got string
				err := run.Open("used", engine.OpenOptions{Dir: dir}).Do(ctx, func(env envs.ExecutionEnv) error {
					got = env.Info().Dir
					return nil
				})
				if got != dir || err != nil {
					t.Errorf("the directory is %q, %v; want %q", got, err, dir)
				}
			})
		}
		users.Wait()
		return nil, nil
	}, engine.Options{Root: t.TempDir(), Open: open, Target: "unused"})

	if err := kept.Do(t.Context(), nil); !errors.Is(err, envs.ErrAborted) {
		t.Errorf("use after the run: %v", err)
	}
	if len(opened) != 1 || opened[0].Err() == nil {
		t.Errorf("%d connections were made; want one, and closed", len(opened))
	}
}
