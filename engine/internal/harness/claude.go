package harness

import (
	"cmp"
	"slices"
	"strings"
)

var claudeMarkers = []string{"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT"}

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
	allowLauncher := "--allowedTools=Bash(" + launcher + " *)"
	switch access {
	case read:
		return []string{"--permission-mode", "dontAsk", allowLauncher, "--disallowedTools=Edit,Write,NotebookEdit"}
	case full:
		return []string{"--permission-mode", "bypassPermissions"}
	default:
		return []string{"--permission-mode", "acceptEdits", allowLauncher}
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
	Usage   struct {
		Input      int64 `json:"input_tokens"`
		CacheWrite int64 `json:"cache_creation_input_tokens"`
		CacheRead  int64 `json:"cache_read_input_tokens"`
		Output     int64 `json:"output_tokens"`
	} `json:"usage"`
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
		u := r.Usage
		d.usage = Usage{u.Input + u.CacheWrite + u.CacheRead, u.CacheRead, u.Output, r.Cost}
	}
}

func (d *claude) finish() account {
	d.flush()
	return d.account
}
