package harness

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/awf/awf/internal/hint"
)

var piNestingVars = []string{"PI_CODING_AGENT"}

// checkPi allows only full access: the launcher needs pi's shell, which has no limits.
func checkPi(c Config) error {
	if c.Access != accessFull {
		return hint.With(fmt.Errorf("pi cannot enforce access %q: it has no sandbox", cmp.Or(c.Access, accessEdit)),
			`pass access="full", in an environment that you can trust it with`)
	}
	return nil
}

func beginPi(c Config, session, _ string) ([]string, parser) {
	argv := []string{"pi", "--print", "--mode", "json"}
	if session != "" {
		argv = append(argv, "--session", session)
	}
	p := &pi{}
	p.handle = p.handleRow
	return slices.Concat(argv, modelFlag(c), c.Args), p
}

type piRow struct {
	Type    string `json:"type"`
	ID      string `json:"id"`
	Message struct {
		Role       string  `json:"role"`
		Content    content `json:"content"`
		StopReason string  `json:"stopReason"`
		Error      string  `json:"errorMessage"`
		Usage      struct {
			Input      int64 `json:"input"`
			Output     int64 `json:"output"`
			CacheRead  int64 `json:"cacheRead"`
			CacheWrite int64 `json:"cacheWrite"`
			Cost       struct {
				Total float64 `json:"total"`
			} `json:"cost"`
		} `json:"usage"`
	} `json:"message"`
}

// pi parses the output of pi.
type pi struct {
	rows[piRow]
	parsedTurn
	// announced is the session that pi has named, but may not have saved yet.
	announced string
}

func (p *pi) handleRow(r piRow) {
	m := r.Message
	switch {
	case r.Type == "session":
		p.announced = r.ID
	case r.Type == "agent_start":
		// This row comes again when pi retries after an error.
		p.ended = false
	case r.Type == "agent_end":
		p.ended = true
	case r.Type == "message_end" && m.Role == "assistant":
		// pi saves a session only once the model has replied.
		p.session = p.announced
		p.text = cmp.Or(m.Content.text(), p.text)
		p.problem = ""
		if m.StopReason == "error" || m.StopReason == "aborted" {
			p.problem = cmp.Or(m.Error, m.StopReason)
		}
		p.usage.InputTokens += m.Usage.Input + m.Usage.CacheRead + m.Usage.CacheWrite
		p.usage.CachedTokens += m.Usage.CacheRead
		p.usage.OutputTokens += m.Usage.Output
		p.usage.CostUSD += m.Usage.Cost.Total
	}
}

func (p *pi) finish() parsedTurn {
	p.flush()
	return p.parsedTurn
}
