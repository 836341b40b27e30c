package envs_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/copying"
	"github.com/awf/awf/envs/internal/partial"
	"github.com/awf/awf/envs/internal/testenv"
	"github.com/awf/awf/envs/remote"
)

// distant is a machine whose stat takes as long as on a long link.
type distant struct {
	envs.ExecutionEnv
	beforeWrite func()
}

func (d distant) Scope(dir string) envs.ExecutionEnv {
	return distant{d.ExecutionEnv.Scope(dir), d.beforeWrite}
}

func (d distant) Stat(ctx context.Context, path string, opts envs.StatOptions) (envs.FileInfo, error) {
	time.Sleep(15 * time.Millisecond)
	return d.ExecutionEnv.Stat(ctx, path, opts)
}

func (d distant) CopyCalls() copying.Calls[envs.Condition, envs.Stored] {
	return distantCalls{d.ExecutionEnv.CopyCalls(), d.beforeWrite}
}

type distantCalls struct {
	copying.Calls[envs.Condition, envs.Stored]
	beforeWrite func()
}

func (d distantCalls) WriteSpans(ctx context.Context, path string, r io.Reader, spans []partial.Span) error {
	d.beforeWrite()
	return d.Calls.WriteSpans(ctx, path, r, spans)
}

func TestLargeFileOnALongLinkTakesMoreConnections(t *testing.T) {
	if testing.Short() {
		t.Skip("copies 50 MiB")
	}
	here, there := testenv.Local(t), testenv.Local(t)
	content := make([]byte, 50<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	must(t, envs.WriteFile(t.Context(), here, "big", content))

	// The first connection writes nothing until another does.
	joined := make(chan struct{})
	join := sync.OnceFunc(func() { close(joined) })
	var logins atomic.Int32
	far, err := remote.New(t.Context(), testenv.Serve(t, distant{there, func() { <-joined }}), remote.Options{
		Another: func(ctx context.Context) (envs.ExecutionEnv, error) {
			if logins.Add(1) == 1 {
				return nil, errors.New("too many logins")
			}
			return remote.New(ctx, testenv.Serve(t, distant{there, join}), remote.Options{})
		},
	})
	must(t, err)
	defer far.Close()
	_, err = envs.Copy(t.Context(), at(here, "big"), at(far, "big"), envs.CopyOptions{})
	must(t, err)
	if got, _ := envs.ReadFile(t.Context(), there, "big"); !bytes.Equal(got, content) || logins.Load() != 3 {
		t.Errorf("%d bytes arrived, after %d more logins", len(got), logins.Load())
	}
}
