package harness

import (
	"cmp"
	"slices"
	"strings"
)

var claudeMarkers = []string{
	"CLAUDECODE", "CLAUDE_PID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
	"CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_CHILD_SESSION",
	"CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
}

// claudeAdvice names a way to pass JSON that claude's permission check accepts. It
// denies a here-document that holds a JSON object, even to a command that is allowed.
const claudeAdvice = `To give wfa JSON, use a here-string in single quotes, never a here-document, which will be denied: ` +
	`wfa ARGUMENTS <<< '{"name": "value"}'. Write each apostrophe in the JSON as \u0027.`

func beginClaude(c Config, session, launcher string) ([]string, dialect) {
	// Only a stream names the session of a turn that is killed before its end.
	argv := []string{"claude", "--print", "--output-format", "stream-json", "--verbose"}
	if session != "" {
		argv = append(argv, "--resume", session)
	}
	d := &claude{}
	d.handle = d.row
	return slices.Concat(argv, claudeAccess(c.Access, launcher), modelFlag(c), c.Args), d
}

func claudeAccess(access, launcher string) []string {
	// Flags that take lists are joined to their values, lest they swallow what follows.
	wfa := []string{"--allowedTools=Bash(" + launcher + " *)", "--append-system-prompt", claudeAdvice}
	switch access {
	case read:
		return append(wfa, "--permission-mode", "dontAsk", "--tools=Bash,Read,Glob,Grep")
	case full:
		return []string{"--permission-mode", "bypassPermissions"}
	default:
		return append(wfa, "--permission-mode", "acceptEdits")
	}
}

type claudeRow struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	Session string `json:"session_id"`
	Parent  string `json:"parent_tool_use_id"`
	Message struct {
		Content content `json:"content"`
	} `json:"message"`
	IsError bool     `json:"is_error"`
	Result  string   `json:"result"`
	Errors  []string `json:"errors"`
	Cost    float64  `json:"total_cost_usd"`
	// Like the cost, and unlike the row's "usage", these count the whole session.
	Models map[string]struct {
		Input      int64 `json:"inputTokens"`
		CacheWrite int64 `json:"cacheCreationInputTokens"`
		CacheRead  int64 `json:"cacheReadInputTokens"`
		Output     int64 `json:"outputTokens"`
	} `json:"modelUsage"`
}

type claude struct {
	rows[claudeRow]
	account
}

func (d *claude) row(r claudeRow) {
	switch {
	case r.Type == "assistant" && r.Parent == "":
		d.session = r.Session
		d.text = cmp.Or(r.Message.Content.text(), d.text)
	case r.Type == "result":
		d.ended, d.problem = true, ""
		if r.IsError {
			d.problem = cmp.Or(r.Result, strings.Join(r.Errors, "; "), r.Subtype)
		}
		d.usage, d.cumulative = Usage{CostUSD: r.Cost}, true
		for _, m := range r.Models {
			d.usage.InputTokens += m.Input + m.CacheWrite + m.CacheRead
			d.usage.CachedTokens += m.CacheRead
			d.usage.OutputTokens += m.Output
		}
	}
}

func (d *claude) finish() account {
	d.flush()
	return d.account
}
