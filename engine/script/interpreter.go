package script

import (
	"context"
	"encoding/json"
	"sync"

	"go.starlark.net/starlark"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/engine/script/internal/quiet"
)

// Starlark has been initialized by now.
func init() { quiet.End() }

// interpreter runs the script code of one run. Only the thread that holds mu may touch Starlark
// values, and it releases mu during each blocking call.
type interpreter struct {
	run *engine.Run

	mu sync.Mutex
	// ctx is the context of the thread that holds mu. It is not stored in the thread, because
	// reading an attribute may have to connect, and Starlark passes no thread to Attr.
	ctx context.Context
	// modules holds the files' globals by path. The entry is nil while its file is being loaded.
	modules map[string]starlark.StringDict
	// agents holds the value of each agent, so that one that is declared again equals itself.
	agents map[*engine.Agent]starlark.Value
}

func newInterpreter(run *engine.Run) *interpreter {
	return &interpreter{
		run:     run,
		modules: map[string]starlark.StringDict{},
		agents:  map[*engine.Agent]starlark.Value{},
	}
}

// thread calls fn with the lock held and a new thread, which ctx cancels.
func (in *interpreter) thread(ctx context.Context, fn func(*starlark.Thread) error) error {
	thread := &starlark.Thread{
		Load:  in.load,
		Print: func(_ *starlark.Thread, message string) { in.run.LogContext(in.ctx, message) },
	}
	stopWatching := context.AfterFunc(ctx, func() { thread.Cancel("cancelled") })
	defer stopWatching()

	in.acquire(ctx)
	defer in.mu.Unlock()
	return locate(ctx, fn(thread))
}

// jsonFromThread is [interpreter.thread] for a function that returns an encoded value.
func (in *interpreter) jsonFromThread(
	ctx context.Context, fn func(*starlark.Thread) (json.RawMessage, error),
) (encoded json.RawMessage, err error) {
	err = in.thread(ctx, func(thread *starlark.Thread) (err error) {
		encoded, err = fn(thread)
		return err
	})
	return encoded, err
}

// block releases the lock while fn runs, so that other threads can run. Therefore fn must not
// touch any Starlark value that they can reach.
func (in *interpreter) block(fn func(context.Context) error) error {
	ctx := in.ctx
	in.mu.Unlock()
	defer in.acquire(ctx)
	return fn(ctx)
}

func (in *interpreter) acquire(ctx context.Context) {
	in.mu.Lock()
	in.ctx = ctx
}
