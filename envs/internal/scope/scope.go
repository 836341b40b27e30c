// Package scope is what the implementations of envs.ExecutionEnv share: a
// working directory, and a lifetime that bounds the calls made through it.
package scope

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/hostpath"
	"github.com/awf/awf/envs/internal/sealed"
)

// closeLimit bounds Close, which a stalled link or a caller's blocked writer
// could otherwise hold for ever.
const closeLimit = 5 * time.Second

// State is one scope of a tree. Embedding it provides Info, Done, Err and Close.
type State struct {
	sealed.Marker
	info   envs.Info
	parent *State
	ctx    context.Context
	stop   func(error)
	// admit is shared by the whole tree. It keeps Enter and End from overlapping, so that
	// Close waits for every operation that was admitted.
	admit  *sync.RWMutex
	active sync.WaitGroup
}

// New returns the root of a tree of scopes. Its working directory is dir, resolved
// against info.Dir.
func New(info envs.Info, dir string) *State {
	style := hostpath.Of(info.OS)
	info.Home = style.Normalize(info.Home)
	info.TempDir = style.Normalize(info.TempDir)
	info.Dir = style.Normalize(info.Dir)
	s := &State{info: info, admit: new(sync.RWMutex)}
	s.info.Dir = s.PathStyle().Clean(s.ResolveDir(dir))
	s.ctx, s.stop = fault.WithStop(context.Background())
	return s
}

// Child returns a scope that works in dir and ends no later than s.
func (s *State) Child(dir string) *State {
	child := &State{info: s.info, parent: s, admit: s.admit}
	child.info.Dir = s.PathStyle().Clean(s.ResolveDir(dir))
	child.ctx, child.stop = fault.WithStop(s.ctx)
	return child
}

// IsRoot reports whether s is the environment itself.
func (s *State) IsRoot() bool { return s.parent == nil }

// Info implements envs.ExecutionEnv.
func (s *State) Info() envs.Info {
	info := s.info
	info.Env = slices.Clone(info.Env)
	return info
}

// Done implements envs.ExecutionEnv.
func (s *State) Done() <-chan struct{} { return s.ctx.Done() }

// Err implements envs.ExecutionEnv.
func (s *State) Err() error { return fault.Done(s.ctx) }

// PathStyle returns how the machine writes paths.
func (s *State) PathStyle() hostpath.Style { return hostpath.Of(s.info.OS) }

// Resolve makes p absolute. It does not clean it, because "link/.." and a
// trailing slash mean something to the kernel. An empty path stays empty.
func (s *State) Resolve(p string) string {
	return s.PathStyle().Resolve(s.info.Home, s.info.Dir, p)
}

// ResolveDir is Resolve for a directory that defaults to the scope's.
func (s *State) ResolveDir(dir string) string {
	if dir == "" {
		return s.info.Dir
	}
	return s.Resolve(dir)
}

// An Operation is one call or handle within a scope.
type Operation struct {
	// Context is done when the caller's is, when the scope ends, or after Stop.
	context.Context
	// Stop cancels the operation with an error for fault.Done to return.
	Stop func(error)
	// Leave must be called once, when all that the operation started has ended.
	Leave func()
}

// Enter starts an operation in s, unless ctx or the scope is already done.
func (s *State) Enter(ctx context.Context) (Operation, error) {
	s.admit.RLock()
	defer s.admit.RUnlock()
	if err := s.Err(); err != nil {
		return Operation{}, err
	}
	if err := fault.Done(ctx); err != nil {
		return Operation{}, err
	}
	for ancestor := s; ancestor != nil; ancestor = ancestor.parent {
		ancestor.active.Add(1)
	}
	ctx, stop := fault.WithStop(ctx)
	unlink := context.AfterFunc(s.ctx, func() { stop(s.Err()) })
	leave := func() {
		unlink()
		stop(s.Err())
		for ancestor := s; ancestor != nil; ancestor = ancestor.parent {
			ancestor.active.Done()
		}
	}
	return Operation{Context: ctx, Stop: stop, Leave: leave}, nil
}

// End stops every operation in s and its children, and refuses new ones, with err.
func (s *State) End(err error) {
	s.admit.Lock()
	defer s.admit.Unlock()
	s.stop(err)
}

// Close ends s and waits, for a limited time, until every operation has left.
func (s *State) Close() error {
	s.End(fault.New(envs.ErrAborted, "the environment was closed"))
	idle := make(chan struct{})
	go func() {
		s.active.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(closeLimit):
	}
	return nil
}
