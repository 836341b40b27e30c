package harness

import (
	"cmp"
	"slices"
)

var codexMarkers = []string{
	"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_CI",
	"CODEX_PERMISSION_PROFILE", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
}

func beginCodex(c Config, session, _ string) ([]string, dialect) {
	// A resume forgets every flag that does not come again, before the word "resume".
	argv := slices.Concat([]string{"codex", "exec", "--json", "--skip-git-repo-check", "-c", "approval_policy=never"},
		codexAccess(c.Access), modelFlag(c), c.Args)
	if session != "" {
		argv = append(argv, "resume", session)
	}
	d := &codex{}
	d.handle = d.row
	return append(argv, "-"), d
}

// codexAccess turns the network on, as the sandbox otherwise refuses Unix sockets too.
func codexAccess(access string) []string {
	switch access {
	case read: // "--sandbox read-only" has no switch for the network
		return []string{"-c", "default_permissions=awf", "-c", `permissions.awf={filesystem={":root"="read"},network={enabled=true}}`}
	case full:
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

type codex struct {
	rows[codexRow]
	account
}

func (d *codex) row(r codexRow) {
	switch r.Type {
	case "thread.started":
		d.session = r.Thread
	case "item.completed":
		if r.Item.Type == "agent_message" {
			d.text = r.Item.Text
		}
	case "error": // a retry may yet succeed
		d.problem = r.Message
	case "turn.failed":
		d.ended, d.problem = true, cmp.Or(r.Error.Message, d.problem, "no reason given")
	case "turn.completed":
		d.ended, d.problem = true, ""
		d.usage = Usage{InputTokens: r.Usage.Input, CachedTokens: r.Usage.Cached, OutputTokens: r.Usage.Output}
		d.cumulative = true
	}
}

func (d *codex) finish() account {
	d.flush()
	return d.account
}
