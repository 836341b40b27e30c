package harness

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/awf/awf/internal/hint"
)

var piMarkers = []string{"PI_CODING_AGENT"}

// checkPi allows only full access: the launcher needs pi's shell, which has no limits.
func checkPi(c Config) error {
	if c.Access != full {
		return hint.With(fmt.Errorf("pi cannot enforce access %q: it has no sandbox", cmp.Or(c.Access, edit)),
			`pass access="full", in an environment that you can trust it with`)
	}
	return nil
}

func beginPi(c Config, session, _ string) ([]string, dialect) {
	argv := []string{"pi", "--print", "--mode", "json"}
	if session != "" {
		argv = append(argv, "--session", session)
	}
	d := &pi{}
	d.handle = d.row
	return slices.Concat(argv, modelFlag(c), c.Args), d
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

type pi struct {
	rows[piRow]
	account
	announced string
}

func (d *pi) row(r piRow) {
	switch m := r.Message; {
	case r.Type == "session":
		d.announced = r.ID
	case r.Type == "agent_start": // again after an error that pi retries
		d.ended = false
	case r.Type == "agent_end":
		d.ended = true
	case r.Type == "message_end" && m.Role == "assistant":
		// pi saves a session only once the model has replied.
		d.session = d.announced
		d.text = cmp.Or(m.Content.text(), d.text)
		d.problem = ""
		if m.StopReason == "error" || m.StopReason == "aborted" {
			d.problem = cmp.Or(m.Error, m.StopReason)
		}
		d.usage.InputTokens += m.Usage.Input + m.Usage.CacheRead + m.Usage.CacheWrite
		d.usage.CachedTokens += m.Usage.CacheRead
		d.usage.OutputTokens += m.Usage.Output
		d.usage.CostUSD += m.Usage.Cost.Total
	}
}

func (d *pi) finish() account {
	d.flush()
	return d.account
}
