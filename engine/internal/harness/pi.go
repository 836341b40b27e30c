package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/awf/awf/internal/hint"
)

var piEfforts = []string{"off", "minimal", "low", "medium", "high", "xhigh", "max"}

var piNestingVars = []string{"PI_CODING_AGENT", "PI_SESSION_ID", "PI_SESSION_FILE"}

// checkPi allows only full access: the launcher needs pi's shell, which has no limits.
func checkPi(c Config) error {
	if c.Access != accessFull {
		return hint.With(fmt.Errorf("pi cannot enforce access %q: it has no sandbox", cmp.Or(c.Access, accessEdit)),
			`pass access="full", in an environment that you can trust it with`)
	}
	return nil
}

func beginPi(c Config, session, _ string, t *transcript) ([]string, parser) {
	argv := []string{"pi", "--print", "--mode", "json"}
	if session != "" {
		argv = append(argv, "--session", session)
	}
	if c.Effort != "" {
		argv = append(argv, "--thinking", c.Effort)
	}
	p := &pi{transcript: t}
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
		Usage      piUsage `json:"usage"`
	} `json:"message"`
	CallID  string          `json:"toolCallId"`
	Tool    string          `json:"toolName"`
	Args    json.RawMessage `json:"args"`
	IsError bool            `json:"isError"`
	// Result is that of a tool or of a compaction.
	Result struct {
		Content content `json:"content"`
		Usage   piUsage `json:"usage"`
	} `json:"result"`
}

type piUsage struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cacheRead"`
	CacheWrite int64 `json:"cacheWrite"`
	Cost       struct {
		Total float64 `json:"total"`
	} `json:"cost"`
}

// pi parses the output of pi.
type pi struct {
	rows[piRow]
	transcript *transcript
}

func (p *pi) handleRow(r piRow) {
	m := r.Message
	switch {
	case r.Type == "session":
		p.transcript.announce(r.ID)
	case r.Type == "agent_start":
		// This row comes again when pi retries after an error.
		p.ended = false
	case r.Type == "agent_end":
		p.ended = true
	case r.Type == "message_end" && m.Role == "assistant":
		// pi saves a session only once the model has replied.
		p.session = p.transcript.session
		p.text = cmp.Or(m.Content.text(), p.text)
		p.transcript.say(m.Content.text())
		p.problem = ""
		if m.StopReason == "error" || m.StopReason == "aborted" {
			p.problem = cmp.Or(m.Error, m.StopReason)
		}
		p.count(m.Usage)
	case r.Type == "message_end" && m.Role == "toolResult":
		// A tool may have used a model of its own.
		p.count(m.Usage)
	case r.Type == "compaction_end":
		p.count(r.Result.Usage)
	case r.Type == "tool_execution_start":
		p.transcript.actWithInput(r.CallID, r.Tool, r.Args)
	case r.Type == "tool_execution_end":
		p.transcript.output(r.CallID, r.Result.Content.text(), r.IsError)
	}
}

func (p *pi) count(u piUsage) {
	p.usage.InputTokens += u.Input + u.CacheRead + u.CacheWrite
	p.usage.CachedTokens += u.CacheRead
	p.usage.OutputTokens += u.Output
	p.usage.CostUSD += u.Cost.Total
}
