package engine

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/awf/awf/engine/internal/jsonl"
	"github.com/awf/awf/engine/internal/post"
	"github.com/awf/awf/internal/unixsock"
)

const localTarget = "local"

// Run is what a [Workflow] works with. It is safe for concurrent use.
type Run struct {
	opts       Options
	journal    *journal
	env, local *Env
	agentConns unixsock.ConnLimit
	// life ends when the workflow has returned, and background soon after.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	// stop ends the workflow from outside its own goroutine.
	stop context.CancelCauseFunc

	// These are guarded by the journal's mutex. passed holds the stages that this
	// attempt has been through, and whether each is saved.
	passed   map[string]bool
	caughtUp bool // a stage has had to run

	mu          sync.Mutex
	connections map[Destination]*connection
	sessions    map[string]Session

	// board guards all that agents' requests read and change. See change and await.
	board      sync.Mutex
	changed    chan struct{}
	agents     map[string]*Agent
	operations map[string]*operation
	office     post.Office
	routes     map[*post.Route]routeTerms
	deadlines  map[*post.Message]questionDeadline
	told       []Event // what holders are told
	mailbox    jsonl.Reader[mail]
	unread     []mail
	nudges     int
}

func newRun(ctx context.Context, opts Options, j *journal) *Run {
	r := &Run{
		opts: opts, journal: j, passed: map[string]bool{}, connections: map[Destination]*connection{}, sessions: map[string]Session{},
		changed: make(chan struct{}), agents: map[string]*Agent{}, operations: map[string]*operation{},
		routes: map[*post.Route]routeTerms{}, deadlines: map[*post.Message]questionDeadline{},
	}
	r.mailbox.Path = filepath.Join(j.record.Path, mailboxFile)
	r.openOffice()
	r.life, r.end = context.WithCancel(ctx)
	r.env = r.Open(j.record.Target, OpenOptions{Dir: j.record.Dir})
	r.local = r.Open(localTarget, OpenOptions{})
	return r
}

// ID returns the run's id.
func (r *Run) ID() string { return r.journal.record.ID }

// Args returns the workflow's arguments.
func (r *Run) Args() []string { return slices.Clone(r.journal.record.Args) }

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
	// Sudo and Via choose how to connect; see [Destination].
	Sudo bool
	Via  string
}

// Open returns the environment of a target, without connecting to it yet.
func (r *Run) Open(target string, opts OpenOptions) *Env {
	return r.at(Destination{Target: target, Sudo: opts.Sudo, Via: opts.Via}, opts)
}

func (r *Run) at(to Destination, opts OpenOptions) *Env {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.connections[to] == nil {
		r.connections[to] = newConnection(to, r.opts.Open)
	}
	return &Env{conn: r.connections[to], opts: opts}
}

// Log reports progress.
func (r *Run) Log(message string) { r.journal.note(Event{Type: EventLog, Text: message}) }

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

// close undoes what the attempt has set up.
func (r *Run) close() {
	r.end()
	var agents map[string]*Agent
	r.change(func() { agents = maps.Clone(r.agents) })
	for _, agent := range agents {
		if agent.busy <- struct{}{}; agent.desk != nil {
			agent.desk.server.Close()
		}
	}
	r.background.Wait()
	r.change(func() {
		for _, q := range r.office.Pending("", "") {
			r.office.End(q, post.Released)
		}
	})
	for _, key := range slices.Sorted(maps.Keys(r.opts.Agents)) {
		if agents[key] == nil {
			r.Log(fmt.Sprintf("warning: a command was given in the place of agent %s, but the workflow declared none of that name", key))
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), cleanupLimit)
	defer cancel()
	r.clearMachines(ctx)

	// All at once, since a dead connection takes seconds.
	r.mu.Lock()
	defer r.mu.Unlock()
	var closing sync.WaitGroup
	for _, conn := range r.connections {
		closing.Go(conn.close)
	}
	closing.Wait()
}
