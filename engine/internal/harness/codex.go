package harness

import (
	"cmp"
	"slices"
)

var codexNestingVars = []string{
	"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_CI",
	"CODEX_PERMISSION_PROFILE", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
}

func beginCodex(c Config, session, _ string) ([]string, parser) {
	// A resumed session keeps none of its flags, so they all come again, before the word "resume".
	argv := []string{"codex", "exec", "--json", "--skip-git-repo-check", "-c", "approval_policy=never"}
	argv = slices.Concat(argv, codexAccess(c.Access), modelFlag(c), c.Args)
	if session != "" {
		argv = append(argv, "resume", session)
	}
	p := &codex{}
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
	Type   string `json:"type"`
	Thread string `json:"thread_id"`
	Item   struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"item"`
	Message string `json:"message"`
	Error   struct {
		Message string `json:"message"`
	} `json:"error"`
	Usage struct {
		Input  int64 `json:"input_tokens"`
		Cached int64 `json:"cached_input_tokens"`
		Output int64 `json:"output_tokens"`
	} `json:"usage"`
}

// codex parses the output of codex.
type codex struct {
	rows[codexRow]
	parsedTurn
}

func (p *codex) handleRow(r codexRow) {
	switch r.Type {
	case "thread.started":
		p.session = r.Thread
	case "item.completed":
		if r.Item.Type == "agent_message" {
			p.text = r.Item.Text
		}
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

func (p *codex) finish() parsedTurn {
	p.flush()
	return p.parsedTurn
}
