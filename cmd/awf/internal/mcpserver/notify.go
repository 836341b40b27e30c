package mcpserver

import (
	"context"
	"fmt"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// notifications describes the tasks that have ended on the connected machines, and
// acknowledges those that it returns. What it leaves out is offered again by the next call.
func (s *server) notifications(ctx context.Context) []string {
	// A read-only server must not acknowledge, and a cancelled call's result reaches nobody.
	if s.ReadOnly || ctx.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, tidyLimit)
	defer cancel()
	s.announcing.Lock()
	defer s.announcing.Unlock()

	var mu sync.Mutex // protects taken
	var taken []string
	take := func(h *host, ended envs.TaskSnapshot) bool {
		mu.Lock()
		defer mu.Unlock()
		if _, awaited := s.awaited.Load(ended.Key); awaited || len(taken) == maxNotifications {
			return false
		}
		taken = append(taken, describeEnd(h.name, ended))
		return true
	}

	var asking sync.WaitGroup
	for _, h := range s.hosts {
		env := h.connected()
		if env == nil || h.isDown() {
			continue
		}
		asking.Go(func() {
			all, _ := env.Notifications(ctx, owner) // after a failure, the next call asks again
			for _, ended := range all {
				if take(h, ended) {
					_ = env.Acknowledge(ctx, ended.ID) // at worst the agent is told twice
				}
			}
		})
	}
	asking.Wait()
	return taken
}

// describeEnd returns the notification for one task: how it ended, and its last lines.
func describeEnd(target string, ended envs.TaskSnapshot) string {
	heading := fmt.Sprintf("[Task %s (%s) on %s has ended: %s]",
		ended.ID, text.Escape(ended.Label), target, status(ended.Task))
	tail, _ := fit(ended.Output, text.Tail, notificationBytes/2, notificationLines-1)
	return clip(heading+"\n"+tail, notificationBytes, notificationLines)
}
