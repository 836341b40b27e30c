package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/awf/awf/internal/text"
)

const localTarget = "local"

// Run is what a [Workflow] works with. It is safe for concurrent use.
type Run struct {
	opts       Options
	env, local *Env

	logging sync.Mutex

	mu          sync.Mutex
	connections map[Destination]*connection
	owner       string
	transient   []*Task // the tasks that end with the run
}

func newRun(opts Options) *Run {
	r := &Run{opts: opts, owner: "run:" + rand.Text(), connections: map[Destination]*connection{}}
	r.env = r.Open(cmp.Or(opts.Target, localTarget), OpenOptions{Dir: opts.Dir})
	r.local = r.Open(localTarget, OpenOptions{})
	return r
}

// Args returns the workflow's arguments.
func (r *Run) Args() []string { return slices.Clone(r.opts.Args) }

// Env returns the environment that the run was pointed at.
func (r *Run) Env() *Env { return r.env }

// Local returns this machine.
func (r *Run) Local() *Env { return r.local }

// OpenOptions adjusts [Run.Open].
type OpenOptions struct {
	// Dir is the working directory.
	Dir string
	// Login gives [Env.Exec] the variables of the user's login shell.
	Login bool
}

// Open returns the environment of a target, without connecting to it yet.
func (r *Run) Open(target string, opts OpenOptions) *Env {
	r.mu.Lock()
	defer r.mu.Unlock()
	to := Destination{Target: target}
	if r.connections[to] == nil {
		r.connections[to] = newConnection(to, r.opts.Open)
	}
	return &Env{conn: r.connections[to], opts: opts}
}

// Log reports progress. The message may hold text from a host: it is escaped.
func (r *Run) Log(message string) {
	if r.opts.Progress == nil {
		return
	}
	r.logging.Lock()
	defer r.logging.Unlock()
	fmt.Fprintln(r.opts.Progress, strings.TrimSuffix(text.EscapeLines(message), "\n"))
}

// Sleep waits for d, or until ctx is done.
func (r *Run) Sleep(ctx context.Context, d time.Duration) error { return sleep(ctx, d) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// close ends the connections all at once, since a dead one takes seconds.
func (r *Run) close() {
	r.stopTransient()
	r.mu.Lock()
	defer r.mu.Unlock()
	var closing sync.WaitGroup
	for _, conn := range r.connections {
		closing.Go(conn.close)
	}
	closing.Wait()
}
