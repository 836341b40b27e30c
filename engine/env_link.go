package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/resume"
)

// linkStates knows which of a run's connections are waiting for their links.
type linkStates struct {
	// anyDown is down while any of them is.
	anyDown *resume.Monitor

	mu   sync.Mutex
	down map[*connection]bool
}

func newLinkStates() *linkStates {
	return &linkStates{anyDown: resume.NewMonitor(), down: map[*connection]bool{}}
}

func (l *linkStates) set(c *connection, down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.down, c)
	if down {
		l.down[c] = true
	}
	c.monitor.Set(resume.Status{Down: down})
	l.anyDown.Set(resume.Status{Down: len(l.down) > 0})
}

// followLink logs and publishes the outages of env, which is c's new environment, until
// that ends or stop is called.
func (r *Run) followLink(c *connection, env envs.ExecutionEnv) (stop func()) {
	link := resume.MonitorOf(env)
	if link == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() {
		defer r.links.set(c, false)
		link.Follow(ctx, func(status resume.Status) {
			r.links.set(c, status.Down)
			r.Log(c.to.Target + ": " + status.String())
		})
	})
	// A connection that is lost for good stays down, but nothing waits for it any more.
	following.Go(func() {
		defer cancel()
		select {
		case <-env.Done():
		case <-ctx.Done():
		}
	})
	return func() {
		cancel()
		following.Wait()
	}
}

// A waitingWorker is the worker of a connection that resumes. If the run has lost it, it
// may still be waiting for a link, with its commands running.
type waitingWorker struct {
	at           Destination
	host, socket string
}

// replaceWorkers records the worker of a new connection, and ends those that the run has
// had at that destination before. It returns once their commands have stopped.
func (r *Run) replaceWorkers(ctx context.Context, at Destination, env envs.ExecutionEnv) error {
	var earlier []waitingWorker
	r.journal.read(func(h *history) { earlier = slices.Clone(h.workers) })
	r.recordWorker(at, env)

	for _, worker := range earlier {
		if worker.at != at {
			continue
		}
		err := endWorker(ctx, env, worker.socket)
		switch {
		case err != nil && (ctx.Err() != nil || env.Err() != nil):
			return fmt.Errorf("%s: %w", at.Target, err)
		case err != nil:
			r.Log(fmt.Sprintf("warning: commands that the run started earlier on %s may still be running: %v",
				at.Target, err))
		case worker.host == env.Info().Hostname: // A cluster's name may have led to another machine.
			r.journal.note(Event{Type: EventWorkerEnded, Destination: &at, Name: worker.socket})
		}
	}
	return nil
}

// recordWorker logs where env's worker waits, if it does. A holder's worker is not the run's to end.
func (r *Run) recordWorker(at Destination, env envs.ExecutionEnv) {
	client := resume.MonitorOf(env).Client()
	if client == nil || client.Address().Socket == "" {
		return
	}
	address := client.Address()
	started := Event{Type: EventWorkerStarted, Destination: &at, Name: address.Socket, Text: address.Host}
	if err := r.journal.commit(started); err != nil {
		r.journal.note(started) // This warns, and lets the attempt itself remember the worker.
	}
}

func endWorker(ctx context.Context, env envs.ExecutionEnv, socket string) error {
	helper, err := env.Helper(ctx)
	if err != nil {
		return err
	}
	goodbye := envs.Command{
		Argv:    []string{helper, "helper:" + resume.GoodbyeCommand, socket},
		Dir:     "/",
		Timeout: cleanupLimit,
	}
	result, err := env.Exec(ctx, goodbye, envs.ExecOptions{})
	if err == nil && !result.OK() {
		err = fmt.Errorf("cannot end the worker at %s: %s", socket, strings.TrimSpace(string(result.Stderr)))
	}
	return err
}
