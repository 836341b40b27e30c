package harness

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/awf/awf/internal/text"
)

var codexEfforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

var codexNestingVars = []string{
	"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_CI",
	"CODEX_PERMISSION_PROFILE", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
}

func beginCodex(c Config, session, _ string, t *transcript) ([]string, parser) {
	// A resumed session keeps none of its flags, so they all come again, before the word "resume".
	argv := []string{"codex", "exec", "--json", "--skip-git-repo-check", "-c", "approval_policy=never"}
	if c.Effort != "" {
		argv = append(argv, "-c", "model_reasoning_effort="+c.Effort)
	}
	argv = slices.Concat(argv, codexAccess(c.Access), modelFlag(c), c.Args)
	if session != "" {
		argv = append(argv, "resume", session)
	}
	p := &codex{transcript: t}
	p.handle = p.handleRow
	return append(argv, "-"), p
}

// codexAccess returns the flags for a level of access. They all turn the network on, because the
// sandbox would otherwise refuse Unix sockets too, and wfa needs one.
func codexAccess(access string) []string {
	switch access {
	case accessRead:
		// This takes a profile, since "--sandbox read-only" has no switch for the network.
		return []string{
			"-c", "default_permissions=awf",
			"-c", `permissions.awf={filesystem={":root"="read"},network={enabled=true}}`,
		}
	case accessFull:
		return []string{"--sandbox", "danger-full-access"}
	default:
		return []string{"--sandbox", "workspace-write", "-c", "sandbox_workspace_write.network_access=true"}
	}
}

type codexRow struct {
	Type    string    `json:"type"`
	Thread  string    `json:"thread_id"`
	Item    codexItem `json:"item"`
	Message string    `json:"message"`
	Error   struct {
		Message string `json:"message"`
	} `json:"error"`
	Usage struct {
		Input  int64 `json:"input_tokens"`
		Cached int64 `json:"cached_input_tokens"`
		Output int64 `json:"output_tokens"`
	} `json:"usage"`
}

// A codexItem is a message or a call of a tool. Its type says which fields it has.
type codexItem struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Status  string `json:"status"`
	Text    string `json:"text"`
	Command string `json:"command"`
	Output  string `json:"aggregated_output"`
	Changes []struct {
		Path string `json:"path"`
	} `json:"changes"`
	Query     string          `json:"query"`
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Prompt    string          `json:"prompt"`
	Arguments json.RawMessage `json:"arguments"`
	Result    struct {
		Content content `json:"content"`
	} `json:"result"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}

// action returns the tool that the item calls, if any, and what it asks of it.
func (item codexItem) action() (tool, what string) {
	switch item.Type {
	case "command_execution":
		return toolShell, withoutShell(item.Command)
	case "file_change":
		var paths []string
		for _, change := range item.Changes {
			paths = append(paths, change.Path)
		}
		return toolEdit, strings.Join(paths, ", ")
	case "mcp_tool_call":
		return "mcp__" + item.Server + "__" + item.Tool, string(item.Arguments)
	case "collab_tool_call":
		return item.Tool, item.Prompt
	case "web_search":
		return item.Type, item.Query
	default:
		return "", ""
	}
}

// withoutShell returns the script of a command such as "bash -lc SCRIPT", as the model wrote it.
func withoutShell(command string) string {
	words, err := text.Split(command)
	if err == nil && len(words) == 3 && (words[1] == "-lc" || words[1] == "-c") && strings.HasSuffix(words[0], "sh") {
		return words[2]
	}
	return command
}

// codex parses the output of codex.
type codex struct {
	rows[codexRow]
	transcript *transcript
}

func (p *codex) handleRow(r codexRow) {
	switch r.Type {
	case "thread.started":
		p.session = r.Thread
		p.transcript.announce(r.Thread)
	case "item.started":
		// A search starts before its query is known.
		if tool, what := r.Item.action(); what != "" {
			p.transcript.act(r.Item.ID, tool, what)
		}
	case "item.completed":
		p.complete(r.Item)
	case "error":
		// The turn has not ended, since codex may retry.
		p.problem = r.Message
	case "turn.failed":
		p.ended = true
		p.problem = cmp.Or(r.Error.Message, p.problem, "no reason given")
	case "turn.completed":
		p.ended = true
		p.problem = ""
		p.usage = Usage{InputTokens: r.Usage.Input, CachedTokens: r.Usage.Cached, OutputTokens: r.Usage.Output}
		p.cumulative = true
	}
}

func (p *codex) complete(item codexItem) {
	if item.Type == "agent_message" {
		p.text = item.Text
		p.transcript.say(item.Text)
	}
	if tool, what := item.action(); tool != "" {
		p.transcript.act(item.ID, tool, what)
		result := cmp.Or(item.Output, item.Error.Message, item.Result.Content.text())
		p.transcript.output(item.ID, result, item.Status == "failed" || item.Status == "declined")
	}
}
