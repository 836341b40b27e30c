package mcpserver

import (
	"context"
	"fmt"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// notifications words the ends of tasks on the connected machines, and acknowledges
// those that it returns. What it leaves out is offered again by the next call.
func (s *server) notifications(ctx context.Context) (news []string) {
	// Acknowledging is a change, and a cancelled call's result reaches nobody.
	if s.ReadOnly || ctx.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, tidyLimit)
	defer cancel()
	s.announcing.Lock()
	defer s.announcing.Unlock()

	var asking sync.WaitGroup
	var adding sync.Mutex
	add := func(h *host, ended envs.TaskSnapshot) bool {
		adding.Lock()
		defer adding.Unlock()
		if _, awaited := s.awaited.Load(ended.Key); awaited || len(news) == newsPerResult {
			return false
		}
		tail, _ := fit(ended.Output, text.Tail, newsBytes/2, newsLines-1)
		news = append(news, clip(fmt.Sprintf("[Task %s (%s) on %s has ended: %s]\n%s",
			ended.ID, text.Escape(ended.Label), h.name, status(ended.Task), tail), newsBytes, newsLines))
		return true
	}
	for _, h := range s.hosts {
		if env := h.connected(); env != nil {
			asking.Go(func() {
				all, _ := env.Notifications(ctx, owner)
				for _, ended := range all {
					if add(h, ended) {
						_ = env.Acknowledge(ctx, ended.ID) // at worst the agent is told twice
					}
				}
			})
		}
	}
	asking.Wait()
	return news
}
