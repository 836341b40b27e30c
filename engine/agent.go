package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/awf/awf/engine/internal/harness"
)

const maxTools = 16

// Access is how much an agent may do. docs/agents.md says what each level grants.
type Access string

// The levels of access.
const (
	AccessRead Access = "read"
	AccessEdit Access = "edit"
	AccessFull Access = "full"
)

// AgentOptions describes an agent.
type AgentOptions struct {
	// Harness is "claude", "codex", "pi", or "command", which Command implies.
	Harness string
	Model   string
	// Env is where it runs, by default [Run.Env], and Dir its directory there.
	Env *Env
	Dir string
	// Tools holds at most 16, by name.
	Tools map[string]*Tool
	// Access is [AccessEdit] by default.
	Access Access
	// Args are further flags for the harness. Command is the argv of "command".
	Args, Command []string
}

// Agent is a coding agent's CLI, run headless, one process a turn.
type Agent struct {
	run     *Run
	key     string
	opts    AgentOptions
	harness *harness.Harness

	// busy is held for an operation. It guards desk.
	busy chan struct{}
	desk *desk

	// current is guarded by the run's board.
	current *operation
}

// Agent declares an agent. Nothing runs until its first operation.
func (r *Run) Agent(key string, opts AgentOptions) (*Agent, error) {
	if err := checkName("an agent's key", key); err != nil {
		return nil, err
	}
	opts.Env, opts.Tools = cmp.Or(opts.Env, r.env), maps.Clone(opts.Tools)
	if len(opts.Tools) > maxTools {
		return nil, fmt.Errorf("agent %s has %d tools; the most is %d", key, len(opts.Tools), maxTools)
	}
	for name := range opts.Tools {
		if err := checkName("a tool's name", name); err != nil {
			return nil, err
		}
	}
	if opts.Harness == "" && len(opts.Command) > 0 {
		opts.Harness = "command"
	}
	// The workflow's own choice is checked even if it is replaced, so a test finds its mistakes.
	h, err := harness.New(harness.Config{Name: opts.Harness, Model: opts.Model, Access: string(opts.Access), Args: opts.Args, Command: opts.Command})
	if command, replaced := r.opts.Agents[key]; replaced && err == nil {
		opts.Harness = "command"
		h, err = harness.New(harness.Config{Name: opts.Harness, Command: command})
	}
	if err != nil {
		return nil, fmt.Errorf("agent %s: %w", key, err)
	}

	a := &Agent{run: r, key: key, opts: opts, harness: h, busy: make(chan struct{}, 1)}
	r.board.Lock()
	defer r.board.Unlock()
	if err := r.office.Join(key, false); err != nil {
		return nil, err
	}
	r.agents[key] = a
	r.background.Go(a.wakeForMail)
	return a, nil
}

// Key returns the agent's name within its run.
func (a *Agent) Key() string { return a.key }

// place names what a session is bound to. After an edit of any of it, the agent starts afresh.
func (a *Agent) place() string {
	return strings.Join([]string{a.opts.Harness, a.opts.Env.Target(), a.opts.Env.opts.Dir, a.opts.Dir}, ":")
}

func (a *Agent) session() Session {
	a.run.mu.Lock()
	defer a.run.mu.Unlock()
	if s := a.run.sessions[a.key]; s.Place == a.place() {
		return s
	}
	return Session{Place: a.place()}
}

func (a *Agent) setSession(s Session) {
	a.run.mu.Lock()
	defer a.run.mu.Unlock()
	a.run.sessions[a.key] = s
}

// occupy waits until the agent has no other operation.
func (a *Agent) occupy(ctx context.Context) (release func(), err error) {
	if ctx.Value(withinTool{a}) != nil {
		return nil, errors.New("a tool's handler cannot run the agent that is waiting for it")
	}
	select {
	case a.busy <- struct{}{}:
		return func() { <-a.busy }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
