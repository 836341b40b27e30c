package engine

import "maps"

// useAgent notes that an agent is used within p, and so within all that p is within.
func (p *parent) useAgent(key string) {
	for ; p != nil; p = p.outer {
		p.mu.Lock()
		p.agents[key] = true
		p.mu.Unlock()
	}
}

// sessions returns the harness sessions to save with the value of p: those of the agents
// that it used. Nothing runs beside an outermost stage, so that takes every agent's.
func (p *parent) sessions() map[string]Session {
	p.run.mu.Lock()
	sessions := maps.Clone(p.run.harnessSessions)
	p.run.mu.Unlock()
	if p.depth == 1 && p.item == "" {
		return sessions
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(sessions, func(key string, _ Session) bool { return !p.agents[key] })
	return sessions
}

// restoreSessions gives agents the sessions that were saved within p. Items may share an
// agent, so one that has got further keeps what it has.
func (p *parent) restoreSessions(saved map[string]Session) {
	r := p.run
	for key, session := range saved {
		p.useAgent(key)
		r.mu.Lock()
		if now := r.harnessSessions[key]; now.Place != session.Place || now.Operations < session.Operations {
			r.harnessSessions[key] = session
		}
		r.mu.Unlock()
	}
}

// restoreInnerSessions restores the sessions of all that is saved within an unfinished stage.
// This comes before any of its items starts, since the first to use an agent that they share
// may have nothing saved itself.
func (p *parent) restoreInnerSessions() {
	var saved []map[string]Session
	p.run.journal.read(func(h *history) {
		h.stage(p.stage).walk(func(s *stageHistory) {
			if s.saved {
				saved = append(saved, s.harnessSessions)
			}
			for _, sessions := range s.itemSessions {
				saved = append(saved, sessions)
			}
		})
	})
	for _, sessions := range saved {
		p.restoreSessions(sessions)
	}
}
