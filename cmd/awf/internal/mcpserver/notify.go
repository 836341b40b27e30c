package mcpserver

import (
	"context"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// push sends the client a logging notification. Few clients show those to the model, so a
// later result repeats it.
func (s *server) push(ctx context.Context, message string) {
	if s.protocol == nil {
		return
	}
	params := &mcp.LoggingMessageParams{Level: "notice", Logger: "awf", Data: message} //nolint:staticcheck // see below
	for session := range s.protocol.Sessions() {
		_ = session.Log(ctx, params) //nolint:staticcheck // the revisions that clients speak have no other way
	}
}

// notifications describes up to limit copies and tasks that have ended, and
// acknowledges them. What it leaves out is offered again by the next call.
//
// It asks a machine only if [server.followTasks] has seen an end there. It does ask then,
// because another server may have reported that end in the meantime.
func (s *server) notifications(ctx context.Context, limit int) []string {
	// A read-only server must not acknowledge, and a cancelled call's result reaches nobody.
	if s.ReadOnly || ctx.Err() != nil {
		return nil
	}
	// A parallel call that is asking already will carry the notifications.
	if !s.announcing.TryLock() {
		return nil
	}
	defer s.announcing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, tidyLimit)
	defer cancel()

	var mu sync.Mutex // protects taken and seen
	// Two targets can be one machine, and then both return its tasks.
	seen := map[string]bool{}
	taken := s.copies.takeEnded(limit)
	taken = append(taken, s.lateEnds.take(limit-len(taken))...)
	take := func(h *host, ended envs.TaskSnapshot) bool {
		mu.Lock()
		defer mu.Unlock()
		if s.isAwaited(ended.Task) || len(taken) >= limit || seen[ended.ID] {
			return false
		}
		seen[ended.ID] = true
		taken = append(taken, describeEnd(h.name, ended))
		return true
	}

	var asking sync.WaitGroup
	for _, h := range s.hosts {
		env := h.connected()
		if env == nil || h.isDown() || !h.mayHaveEnds.Swap(false) {
			continue
		}
		asking.Go(func() {
			all, err := env.Notifications(ctx, owner)
			if err != nil {
				h.mayHaveEnds.Store(true)
			}
			for _, ended := range all {
				if take(h, ended) {
					asking.Go(func() { _ = env.Acknowledge(ctx, ended.ID) }) // at worst the agent is told twice
				} else {
					h.mayHaveEnds.Store(true)
				}
			}
		})
	}
	asking.Wait()
	return taken
}

// isAwaited reports whether a call is about to return the task's end itself.
func (s *server) isAwaited(task envs.Task) bool {
	_, awaited := s.awaited.Load(task.Key)
	return awaited
}

// describeEnd returns the notification for one task: how it ended, and its last lines.
func describeEnd(target string, ended envs.TaskSnapshot) string {
	heading := fmt.Sprintf("[Task %s (%s) on %s has ended: %s]",
		ended.ID, text.Escape(ended.Label), target, status(ended.Task))
	return notification(heading, ended.Output)
}

// notification returns a heading, followed by as much of the end of output as a notification holds.
func notification(heading string, output []byte) string {
	tail, _ := fit(output, text.Tail, notificationBytes/2, notificationLines-1)
	return clip(heading+"\n"+tail, notificationBytes, notificationLines)
}
