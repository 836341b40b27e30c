// Package worker serves an [envs.ExecutionEnv] on a byte stream, to package
// remote at the other end.
package worker

import (
	"context"
	"io"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/wire"
	"github.com/awf/awf/internal/resume"
)

// Options adjusts [Serve].
type Options struct {
	// Build names the program in the hello, for the message of a mismatch.
	Build string
}

type server struct {
	env       envs.ExecutionEnv
	files     handles[envs.File]
	processes handles[envs.Process]
}

// Serve answers one client's calls until it hangs up, which returns nil, or
// until ctx is done, env ends, the client is silent for 10 minutes or it breaks
// the protocol. Before it returns it closes conn, whose Close must interrupt
// Read and Write, and stops all that the client started. It leaves env open.
func Serve(ctx context.Context, env envs.ExecutionEnv, conn io.ReadWriteCloser, opts Options) error {
	s := &server{env: env.Scope("")}
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer s.env.Close()

	ctx, cancel := context.WithCancelCause(ctx)
	watcher.Go(func() {
		<-s.env.Done()
		cancel(s.env.Err())
	})

	handlers := wire.Handlers{}
	s.handleFiles(handlers)
	s.handleTrees(handlers)
	s.handleWatch(handlers)
	s.handleProcesses(handlers)
	s.handleNetwork(handlers)
	s.handleTasks(handlers)
	return wire.Serve(ctx, conn, wire.Service{
		Build:    opts.Build,
		Info:     env.Info(),
		Handlers: handlers,
		Upstream: resume.MonitorOf(env),
	})
}

// handles holds the open files, processes or listeners of a connection, by the id of
// the call that opened each. Later calls refer to them by that id.
type handles[T any] struct {
	mu   sync.Mutex
	open map[uint64]T
}

// add lets other calls find handle until remove is called.
func (h *handles[T]) add(call *wire.Call, handle T) (remove func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.open == nil {
		h.open = make(map[uint64]T)
	}
	h.open[call.ID()] = handle
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.open, call.ID())
	}
}

func (h *handles[T]) find(id uint64) (T, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	handle, ok := h.open[id]
	return handle, ok
}
