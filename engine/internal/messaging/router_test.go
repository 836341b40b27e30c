package messaging

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestRulesHoldForAnySequence(t *testing.T) {
	refusals := map[string]int{}
	seeds := uint64(300)
	if testing.Short() {
		seeds = 60
	}
	for seed := range seeds {
		r := rand.New(rand.NewPCG(seed, 0))
		var logged []*Message
		ended, shown, carried := map[string]int{}, map[string]int{}, map[*Route]int{}
		router := &Router{Attempt: 1, Ended: func(q *Message) { ended[q.ID]++ }, Record: func(m *Message) error {
			if r.IntN(50) == 0 {
				return errors.New("the disk is full")
			}
			logged = append(logged, m)
			return nil
		}}
		keys := []string{"a", "b", "c", "person"}
		for _, key := range keys {
			_ = router.add(key, &member{participant: key == "person"})
		}
		collect := func(key string) {
			for _, m := range router.TakeUnread(key) {
				if m.To == key {
					shown[m.ID]++
				}
			}
		}
		routeOf := map[string]*Route{}
		for range 400 {
			from, to, agent := keys[r.IntN(4)], keys[r.IntN(4)], keys[r.IntN(3)]
			var err error
			var m *Message
			switch step := r.IntN(40); {
			case step < 3:
				_ = router.AddRoute(&Route{
					From: from, To: to, Both: r.IntN(2) == 0, Max: r.IntN(40), Closed: r.IntN(9) == 0,
				})
			case step < 26:
				text := strings.Repeat("x", r.IntN(maxText+200))
				m, err = router.Send(Message{From: from, To: to, Text: text, IsQuestion: step < 10 && from != "person"})
				if err == nil {
					routeOf[m.ID] = router.Route(from, to)
					carried[routeOf[m.ID]]++
				}
			case step < 32:
				if m, err = router.QuestionToAnswer(from, to); err == nil {
					if _, err = router.Reply(m, "yes", "test"); err == nil {
						carried[routeOf[m.ID]]++
					}
				}
			case step < 35 && seed%2 == 0:
				collect(agent)
			case step == 35 && len(router.questions) > 0:
				router.End(router.questions[r.IntN(len(router.questions))], TimedOut)
			case step == 36:
				router.EndTurn(agent)
			case step == 37:
				router.EndOperation(agent, r.IntN(4) == 0)
			case step == 38:
				router.Resume(agent)
			}
			if refusal, ok := errors.AsType[*Refusal](err); ok {
				refusals[refusal.Code]++
			}
			for _, key := range keys {
				hops := 0
				for q := router.Awaited(key); q != nil && hops < 9; q = router.Awaited(q.To) {
					hops++
				}
				if hops > 3 || len(router.OpenQuestions(key, Anyone)) > 1 || router.countUnread(key) > maxUnread {
					t.Fatalf("seed %d: %s waits in a circle or for two, or its inbox overflows", seed, key)
				}
			}
		}
		for _, key := range keys[:3] {
			collect(key)
		}
		for _, key := range keys[:3] {
			router.EndOperation(key, false)
		}
		for _, m := range logged {
			due := router.IsAgent(m.To) && (!m.IsQuestion || m.shown)
			if (shown[m.ID] == 1) != due || shown[m.ID] > 1 || (ended[m.ID] == 1) != m.IsQuestion || ended[m.ID] > 1 {
				t.Fatalf("seed %d: %s was shown %d times and ended %d times", seed, m.ID, shown[m.ID], ended[m.ID])
			}
		}
		for route, n := range carried {
			if n > route.Max {
				t.Fatalf("seed %d: a route of %d carried %d", seed, route.Max, n)
			}
		}
	}
	for _, code := range []string{
		"no-route", "peer-stopped", "closed", "too-large", "awaiting",
		"cycle", "limit", "inbox-full", "none-owed", "expired",
	} {
		if refusals[code] == 0 {
			t.Errorf("nothing was refused as %s", code)
		}
	}
}
