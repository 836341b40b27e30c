package harness

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

var claudeEfforts = []string{"low", "medium", "high", "xhigh", "max"}

var claudeNestingVars = []string{
	"CLAUDECODE", "CLAUDE_PID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
	"CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_CHILD_SESSION",
	"CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
}

// claudeAdvice names a way to pass JSON that claude's permission check accepts. It
// denies a here-document that holds a JSON object, even to a command that is allowed.
const claudeAdvice = `To give wfa JSON, use a here-string in single quotes, ` +
	`never a here-document, which will be denied: ` +
	`wfa ARGUMENTS <<< '{"name": "value"}'. Write each apostrophe in the JSON as \u0027.`

func beginClaude(c Config, session, launcher string, t *transcript) ([]string, parser) {
	// With any other format than a stream, a turn that is killed would not reveal its session.
	argv := []string{"claude", "--print", "--output-format", "stream-json", "--verbose"}
	if session != "" {
		argv = append(argv, "--resume", session)
	}
	if c.Effort != "" {
		argv = append(argv, "--effort", c.Effort)
	}
	p := &claude{transcript: t}
	p.handle = p.handleRow
	return slices.Concat(argv, claudeAccess(c.Access, launcher), modelFlag(c), c.Args), p
}

func claudeAccess(access, launcher string) []string {
	// A flag that takes a list is joined to its value by "=", or it would take the next words too.
	wfa := []string{"--allowedTools=Bash(" + launcher + " *)", "--append-system-prompt", claudeAdvice}
	switch access {
	case accessRead:
		return append(wfa, "--permission-mode", "dontAsk", "--tools=Bash,Read,Glob,Grep")
	case accessFull:
		return []string{"--permission-mode", "bypassPermissions"}
	default:
		return append(wfa, "--permission-mode", "acceptEdits")
	}
}

type claudeRow struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	Session string `json:"session_id"`
	Version string `json:"claude_code_version"`
	Parent  string `json:"parent_tool_use_id"`
	Message struct {
		ID      string  `json:"id"`
		Content content `json:"content"`
		Usage   struct {
			Input      int64 `json:"input_tokens"`
			CacheWrite int64 `json:"cache_creation_input_tokens"`
			CacheRead  int64 `json:"cache_read_input_tokens"`
			Output     int64 `json:"output_tokens"`
		} `json:"usage"`
	} `json:"message"`
	IsError bool     `json:"is_error"`
	Result  string   `json:"result"`
	Errors  []string `json:"errors"`
	Cost    float64  `json:"total_cost_usd"`
	// Like the cost, and unlike the row's "usage", these count every model, and may count the whole session.
	Models map[string]struct {
		Input      int64 `json:"inputTokens"`
		CacheWrite int64 `json:"cacheCreationInputTokens"`
		CacheRead  int64 `json:"cacheReadInputTokens"`
		Output     int64 `json:"outputTokens"`
	} `json:"modelUsage"`
}

// claude parses the output of claude.
type claude struct {
	rows[claudeRow]
	transcript *transcript
	// countsAfresh is set if this version starts its totals from zero at each resume.
	countsAfresh bool
	// counted holds the ids of the model's latest replies.
	counted []string
}

// rememberedReplies is well above the number of subagents whose rows may be interleaved.
const rememberedReplies = 64

func (p *claude) handleRow(r claudeRow) {
	switch {
	case r.Type == "system" && r.Subtype == "init":
		p.countsAfresh = claudeCountsAfresh(r.Version)
		p.transcript.announce(r.Session)
	case r.Type == "assistant":
		// A row with a parent is a subagent's, whose words reach the agent as a tool's result.
		if r.Parent == "" {
			p.session = r.Session
			p.text = cmp.Or(r.Message.Content.text(), p.text)
			p.transcript.say(r.Message.Content.text())
		}
		p.transcribeTools(r.Message.Content)
		p.countReply(r)
	case r.Type == "user":
		p.transcribeTools(r.Message.Content)
	case r.Type == "result":
		p.ended = true
		p.problem = ""
		if r.IsError {
			p.problem = cmp.Or(r.Result, strings.Join(r.Errors, "; "), r.Subtype)
		}
		p.cumulative = !p.countsAfresh
		p.usage = Usage{CostUSD: r.Cost}
		for _, m := range r.Models {
			p.usage.InputTokens += m.Input + m.CacheWrite + m.CacheRead
			p.usage.CachedTokens += m.CacheRead
			p.usage.OutputTokens += m.Output
		}
	}
}

// countReply adds the tokens of one reply of the model, which each of its rows repeats. The totals
// of the result replace this count, but a turn that is cut short has no result.
func (p *claude) countReply(r claudeRow) {
	if slices.Contains(p.counted, r.Message.ID) {
		return
	}
	if len(p.counted) == rememberedReplies {
		p.counted = slices.Delete(p.counted, 0, 1)
	}
	p.counted = append(p.counted, r.Message.ID)

	u := r.Message.Usage
	p.usage.InputTokens += u.Input + u.CacheWrite + u.CacheRead
	p.usage.CachedTokens += u.CacheRead
	p.usage.OutputTokens += u.Output
}

func (p *claude) transcribeTools(message content) {
	for _, b := range message {
		switch b.Type {
		case "tool_use":
			p.transcript.actWithInput(b.ID, b.Name, b.Input)
		case "tool_result":
			p.transcript.output(b.CallID, b.Content.text(), b.IsError)
		}
	}
}

// claudeCountsAfresh reports whether version is older than the first that carries its totals
// over a resume. The oldest versions do not say which they are.
func claudeCountsAfresh(version string) bool {
	var numbers []int
	release, _, _ := strings.Cut(version, "-")
	for part := range strings.SplitSeq(release, ".") {
		number, _ := strconv.Atoi(part) // What is no number counts as 0.
		numbers = append(numbers, number)
	}
	return slices.Compare(numbers, []int{2, 1, 277}) < 0
}
