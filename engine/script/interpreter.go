package script

import (
	"context"
	"sync"

	"go.starlark.net/starlark"

	"github.com/awf/awf/engine"
)

// interpreter runs the script code of one run. Only the thread that holds its lock
// touches Starlark values, and it lets go at each blocking call.
type interpreter struct {
	run *engine.Run

	mu sync.Mutex
	// ctx belongs to the thread that holds mu. It is here rather than on the
	// thread because an attribute may have to connect, and is given no thread.
	ctx context.Context
	// modules holds the files' globals by path: nil while a file is being loaded.
	modules map[string]starlark.StringDict
}

func newInterpreter(run *engine.Run) *interpreter {
	return &interpreter{run: run, modules: map[string]starlark.StringDict{}}
}

// thread calls fn with the lock held and a new thread, which ctx cancels.
func (in *interpreter) thread(ctx context.Context, fn func(*starlark.Thread) error) error {
	thread := &starlark.Thread{
		Load:  in.load,
		Print: func(_ *starlark.Thread, message string) { in.run.Log(message) },
	}
	defer context.AfterFunc(ctx, func() { thread.Cancel("cancelled") })()
	in.acquire(ctx)
	defer in.mu.Unlock()
	return locate(ctx, fn(thread))
}

// block lets other threads run while fn does. So fn must touch no Starlark value.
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
