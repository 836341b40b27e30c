package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/engine/internal/harness"
	"github.com/awf/awf/internal/hint"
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
	// Effort is the reasoning effort, such as "low" or "high". By default the harness chooses.
	Effort string
	// Env is where the agent runs, by default [Run.Env]. Dir is its directory there.
	Env *Env
	Dir string
	// Tools holds the tools that the agent may call, by name. The most is 16.
	Tools map[string]*Tool
	// Access is [AccessEdit] by default.
	Access Access
	// Args are further flags for the harness. Command is the argv of "command".
	Args, Command []string
}

// Agent is a coding agent's CLI, run headless. Each of its turns is one process.
type Agent struct {
	run     *Run
	key     string
	opts    AgentOptions
	harness *harness.Harness
	// declared is what the workflow asked for, whatever [Options.Agents] has put in its place.
	declared AgentOptions

	// busy is held for the length of an operation. It guards dir.
	busy *semaphore.Weighted
	dir  *agentDir

	// current is the operation under way, or nil. It is guarded by the run's state.
	current *operation
}

// Agent declares an agent. Nothing runs until its first operation. Declaring it again with the
// same options returns the same agent.
func (r *Run) Agent(key string, opts AgentOptions) (*Agent, error) {
	if err := checkName("an agent's key", key); err != nil {
		return nil, err
	}
	if len(opts.Tools) > maxTools {
		return nil, fmt.Errorf("agent %s has %d tools; the most is %d", key, len(opts.Tools), maxTools)
	}
	for name := range opts.Tools {
		if err := checkName("a tool's name", name); err != nil {
			return nil, err
		}
	}

	opts.Env = cmp.Or(opts.Env, r.env)
	opts.Tools = maps.Clone(opts.Tools)
	if opts.Harness == "" && len(opts.Command) > 0 {
		opts.Harness = "command"
	}
	declared := opts
	// The workflow's own choice is checked even if Options.Agents replaces it, so that a
	// trial run finds its mistakes.
	h, err := harness.New(harness.Config{
		Name:    opts.Harness,
		Model:   opts.Model,
		Effort:  opts.Effort,
		Access:  string(opts.Access),
		Args:    opts.Args,
		Command: opts.Command,
	})
	if command := r.standIns.find(key); command != nil && err == nil {
		opts.Harness = "command"
		h, err = harness.New(harness.Config{Name: opts.Harness, Command: command})
	}
	if err != nil {
		return nil, fmt.Errorf("agent %s: %w", key, err)
	}

	a := &Agent{run: r, key: key, opts: opts, harness: h, declared: declared, busy: semaphore.NewWeighted(1)}
	r.state.update(func() {
		if first := r.state.agents[key]; first != nil {
			a = first
			err = first.checkSame(declared)
			return
		}
		err = r.state.router.AddAgent(key)
		if err == nil {
			r.state.agents[key] = a
			r.background.Go(a.wakeForMessages)
		}
	})
	if err != nil {
		return nil, err
	}
	return a, nil
}

// checkSame fails unless opts describe the agent as it was first declared.
func (a *Agent) checkSame(opts AgentOptions) error {
	first := a.declared
	for _, setting := range []struct {
		name string
		same bool
	}{
		{"harness", opts.Harness == first.Harness},
		{"model", opts.Model == first.Model},
		{"effort", opts.Effort == first.Effort},
		{"environment", opts.Env.conn == first.Env.conn && opts.Env.opts == first.Env.opts},
		{"directory", opts.Dir == first.Dir},
		{"set of tools", maps.Equal(opts.Tools, first.Tools)},
		{"level of access", cmp.Or(opts.Access, AccessEdit) == cmp.Or(first.Access, AccessEdit)},
		{"list of flags", slices.Equal(opts.Args, first.Args)},
		{"command", slices.Equal(opts.Command, first.Command)},
	} {
		if !setting.same {
			return hint.With(fmt.Errorf("agent %s is already declared, with another %s", a.key, setting.name),
				"give this one another key, or the same settings; a tool is the same only if it is made once")
		}
	}
	return nil
}

// Key returns the agent's name within its run.
func (a *Agent) Key() string { return a.key }

// place returns the value of [Session.Place]. If the workflow is edited so that any part
// of it changes, the agent starts a new harness session.
func (a *Agent) place() string {
	parts := []string{a.opts.Harness, a.opts.Env.Target(), a.opts.Env.opts.Dir, a.opts.Dir}
	return a.run.mask(strings.Join(parts, ":"))
}

func (a *Agent) harnessSession() Session {
	a.run.mu.Lock()
	defer a.run.mu.Unlock()
	if s := a.run.harnessSessions[a.key]; s.Place == a.place() {
		return s
	}
	return Session{Place: a.place()}
}

func (a *Agent) setHarnessSession(s Session) {
	a.run.mu.Lock()
	defer a.run.mu.Unlock()
	a.run.harnessSessions[a.key] = s
}

// acquire waits until the agent has no other operation. Unless it fails, the caller must
// call release.
func (a *Agent) acquire(ctx context.Context) error {
	if ctx.Value(withinTool{agent: a}) != nil {
		return errors.New("a tool's handler cannot run the agent that is waiting for it")
	}
	if a.busy.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	at := a.run.scopeOf(ctx)
	at.useAgent(a.key)
	a.run.journal.setWorking(a.key, at)
	return nil
}

func (a *Agent) release() {
	a.run.journal.setWorking(a.key, nil)
	a.busy.Release(1)
}

// close waits for the operation under way, and closes the agent's socket. It never
// releases the agent, so no operation can follow.
func (a *Agent) close() {
	_ = a.busy.Acquire(context.Background(), 1) // It fails only when its context ends.
	if a.dir != nil {
		a.dir.server.Close()
	}
}
