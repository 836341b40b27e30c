package engine

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/awf/awf/internal/fdlimit"
	"github.com/awf/awf/internal/unixsock"
)

const localTarget = "local"

// Run is what a [Workflow] works with. It is safe for concurrent use.
type Run struct {
	opts       Options
	journal    *journal
	state      *runState
	mailbox    *mailbox
	env, local *Env
	keyedTasks *keyedTasks
	agentConns unixsock.ConnLimit
	links      *linkStates
	standIns   *standIns
	slots      *connectionSlots

	// ctx is cancelled once the workflow has returned. The goroutines in background then end.
	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup
	// stopWorkflow cancels the workflow's own context, for a tool that returns a [StopError].
	stopWorkflow context.CancelCauseFunc

	top *scope // the body of the workflow

	mu              sync.Mutex
	connections     map[Destination]*connection
	harnessSessions map[string]Session // by agent
	stageParents    map[string]*parent // by the paths of the stages that this attempt has come to
}

func newRun(ctx context.Context, opts Options, j *journal) *Run {
	r := &Run{
		opts:            opts,
		journal:         j,
		state:           newRunState(j),
		mailbox:         newMailbox(j),
		keyedTasks:      newKeyedTasks(j),
		links:           newLinkStates(),
		standIns:        newStandIns(opts.Agents),
		stageParents:    map[string]*parent{},
		connections:     map[Destination]*connection{},
		harnessSessions: map[string]Session{},
	}
	r.slots = newConnectionSlots(fdlimit.Fit(math.MaxInt), r.Log)
	r.top = r.newScope(nil, "", "", "")
	r.ctx, r.cancel = context.WithCancel(ctx)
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
	// The other fields choose how to connect; see [Destination].
	Sudo     bool
	Via      string
	SudoUser string
	ViaOn    string
}

// Open returns the environment of a target, without connecting to it yet.
func (r *Run) Open(target string, opts OpenOptions) *Env {
	to := Destination{Target: target, Sudo: opts.Sudo, SudoUser: opts.SudoUser, Via: opts.Via, ViaOn: opts.ViaOn}
	return r.envAt(to, opts)
}

func (r *Run) envAt(to Destination, opts OpenOptions) *Env {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.connections[to] == nil {
		r.connections[to] = r.newConnection(to)
	}
	return &Env{secrets: &r.journal.secrets, conn: r.connections[to], opts: opts}
}

// Log reports progress.
func (r *Run) Log(message string) { r.journal.note(Event{Type: EventLog, Text: message}) }

// LogContext is [Run.Log] for a message that belongs to the stage and the item that ctx is within.
func (r *Run) LogContext(ctx context.Context, message string) {
	r.journal.note(r.locate(ctx, Event{Type: EventLog, Text: message}))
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

// withOptionalTimeout is [context.WithTimeout], except that it sets no limit unless timeout is positive.
func withOptionalTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

// close undoes what the attempt has set up. Once ctx is done, it waits for no link that is down.
func (r *Run) close(ctx context.Context) {
	r.cancel()
	var agents map[string]*Agent
	r.state.view(func() { agents = maps.Clone(r.state.agents) })
	for _, agent := range agents {
		agent.close()
	}
	r.background.Wait()
	r.state.update(r.state.releaseQuestions)

	r.standIns.warnOfUnused(r.Log, "")

	r.cleanUpMachines(func(conn *connection) (context.Context, context.CancelFunc) {
		lasting, stop := conn.monitor.Outlast(ctx)
		limited, cancel := context.WithTimeout(lasting, 2*cleanupLimit)
		return limited, func() {
			cancel()
			stop()
		}
	})
	r.closeConnections()
}

// closeConnections closes them all at once, since closing a dead one takes seconds.
func (r *Run) closeConnections() {
	r.mu.Lock()
	defer r.mu.Unlock()
	var closing sync.WaitGroup
	for _, conn := range r.connections {
		closing.Go(conn.close)
	}
	closing.Wait()
}
