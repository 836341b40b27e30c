package harness

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func begin(t *testing.T, name, session string) *Turn {
	t.Helper()
	return harnessNamed(t, name).Begin(session, launcher, nil, func(Entry) {})
}

func harnessNamed(t *testing.T, name string) *Harness {
	t.Helper()
	c := Config{Name: name, Access: accessFull}
	if name == "command" {
		c.Command = []string{"./agent"}
	}
	return mustNew(t, c)
}

func write(t *testing.T, turn *Turn, stdout string, size int) {
	t.Helper()
	for piece := range slices.Chunk([]byte(stdout), size) {
		if n, err := turn.Write(piece); n != len(piece) || err != nil {
			t.Fatalf("Write of %d bytes = %d, %v", len(piece), n, err)
		}
	}
}

const (
	claudeInit = `{"type":"system","subtype":"init","session_id":"s","claude_code_version":"2.1.277"}`
	claudeSays = `{"type":"assistant","message":{"content":[{"type":"text","text":"Done."}]},` +
		`"parent_tool_use_id":null,"session_id":"s"}`
	codexStart = `{"type":"thread.started","thread_id":"s"}`
	codexEnd   = `{"type":"turn.completed","usage":{"input_tokens":30,"cached_input_tokens":20,"output_tokens":5}}`
	piStart    = `{"type":"session","version":3,"id":"s"}` + "\n" + `{"type":"agent_start"}`
	piSays     = `{"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":"Done."}],` +
		`"stopReason":"stop",` +
		`"usage":{"input":1,"output":5,"cacheRead":20,"cacheWrite":9,"cost":{"total":0.25}}}}`
	piFails = `{"type":"message_end","message":{"role":"assistant","content":[],` +
		`"stopReason":"error","errorMessage":"401 bad key"}}`
	piEnd = `{"type":"agent_end","messages":[]}`
)

var turns = []struct {
	name, resumed string // the name starts with the harness
	stdout        []string
	code          int
	stderr        string
	want          Report
}{
	{
		name: "claude counts every model of the session", resumed: "s",
		stdout: []string{
			"a banner", claudeInit, claudeSays,
			`{"type":"assistant","message":{"content":[{"type":"text","text":"A subagent."}]},` +
				`"parent_tool_use_id":"t","session_id":"s"}`,
			`{"total_cost_usd":0.5,"usage":{"input_tokens":1},` +
				`"modelUsage":{"a":{"inputTokens":1,"outputTokens":2,"cacheReadInputTokens":20},` +
				`"b":{"cacheCreationInputTokens":9,"outputTokens":3}},` +
				`"is_error":false,"result":"Done.","type":"result"}`,
		},
		want: Report{Session: "s", Text: "Done.", Usage: Usage{30, 20, 5, 0.5}, Cumulative: true},
	},
	{
		name: "claude of an old version counts this turn alone", resumed: "s",
		stdout: []string{strings.Replace(claudeInit, "277", "276", 1), `{"type":"result","total_cost_usd":1}`},
		want:   Report{Session: "s", Usage: Usage{CostUSD: 1}},
	},
	{
		name: "pi counts its compaction",
		stdout: []string{
			piStart, piSays, piEnd, `{"type":"compaction_end","aborted":true}`,
			`{"type":"compaction_end","result":{"usage":{"input":70,"output":5,"cost":{"total":0.5}}}}`,
		},
		want: Report{Session: "s", Text: "Done.", Usage: Usage{100, 20, 10, 0.75}},
	},
	{
		name: "claude killed", stdout: []string{claudeInit, claudeSays, `{"type":"assis`}, code: 143,
		want: Report{Session: "s", Text: "Done.", Failure: "claude exited with code 143"},
	},
	{
		name: "claude killed before it saves", stdout: []string{claudeInit}, code: 143,
		want: Report{Failure: "claude exited with code 143"},
	},
	{
		name: "claude killed early in a resume", resumed: "s", code: 143,
		want: Report{Session: "s", Failure: "claude exited with code 143"},
	},
	{
		name: "claude logged out", code: 1,
		stdout: []string{`{"type":"result","subtype":"success","is_error":true,"result":"Please run /login"}`},
		want:   Report{Failure: "claude is not logged in: Please run /login", Cumulative: true},
	},
	{
		name: "claude without the session", resumed: "s", code: 1,
		stdout: []string{`{"type":"result","is_error":true,"session_id":"s","errors":["No conversation found"]}`},
		want:   Report{Failure: "claude has lost the session: No conversation found", Cumulative: true},
	},
	{
		name: "claude as root", code: 1, stderr: "it cannot be used with root\n",
		want: Report{Failure: `claude refuses access="full" to root: it cannot be used with root`},
	},
	{
		name: "codex warns and retries",
		stdout: []string{
			codexStart, `{"type":"item.completed","item":{"type":"error","message":"No metadata."}}`,
			`{"type":"error","message":"Reconnecting"}`,
			`{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}`, codexEnd,
		},
		want: Report{Session: "s", Text: "Done.", Usage: Usage{30, 20, 5, 0}, Cumulative: true},
	},
	{
		name:   "codex logged out",
		stdout: []string{codexStart, `{"type":"turn.failed","error":{"message":"status 401"}}`}, code: 1,
		want: Report{Session: "s", Failure: "codex is not logged in: status 401"},
	},
	{
		name: "codex starts anew", resumed: "old", stdout: []string{codexStart, codexEnd},
		want: Report{
			Session: "s", Failure: "codex has lost the session: it started a new one in place of old",
			Usage: Usage{30, 20, 5, 0}, Cumulative: true,
		},
	},
	{
		name: "codex stops short", stdout: []string{codexStart}, stderr: "one\n\x1b[31mtwo\n",
		want: Report{Session: "s", Failure: `codex exited without finishing its turn: one \x1b[31mtwo`},
	},
	{
		name: "codex without node", code: 127, stderr: "env: node: not found",
		want: Report{Failure: "codex is not installed, or lacks its interpreter: env: node: not found"},
	},
	{
		name: "pi adds up its replies, and recovers",
		stdout: []string{
			piStart, piSays, piFails, piEnd, `{"type":"agent_start"}`, piSays,
			`{"type":"message_end","message":{"role":"user","content":"hi"}}`, piEnd,
		},
		want: Report{Session: "s", Text: "Done.", Usage: Usage{60, 40, 10, 0.5}},
	},
	{
		name: "pi exits 0 on an error", stdout: []string{piStart, piFails, piEnd},
		want: Report{Session: "s", Failure: "pi is not logged in: 401 bad key"},
	},
	{
		name: "pi fails before it saves", stdout: []string{piStart}, code: 1, stderr: "No API key found",
		want: Report{Failure: "pi is not logged in: No API key found"},
	},
	{
		name: "pi in another directory", resumed: "s", stderr: "Session found in different project: /a",
		want: Report{Failure: "pi has lost the session: Session found in different project: /a"},
	},
	{name: "command succeeds", stdout: []string{"héllo", ""}, stderr: "noise", want: Report{Text: "héllo"}},
	{
		name: "command fails", code: 3, stderr: "line 401\n",
		want: Report{Failure: "./agent exited with code 3: line 401"},
	},
}

func TestReport(t *testing.T) {
	for _, test := range turns {
		t.Run(test.name, func(t *testing.T) {
			for _, size := range []int{1, 7, 1 << 20} {
				turn := begin(t, strings.Fields(test.name)[0], test.resumed)
				write(t, turn, strings.Join(test.stdout, "\n"), size)
				if got := turn.End(test.code, test.stderr); got != test.want {
					t.Fatalf("in pieces of %d:\n got %+v\nwant %+v", size, got, test.want)
				}
			}
		})
	}
}

func TestVersionsOfClaudeThatCountAfresh(t *testing.T) {
	for version, want := range map[string]bool{
		"": true, "1.9.300": true, "2.1.99": true, "2.1.276": true,
		"2.1.277": false, "2.1.277-dev.1": false, "2.1.1000": false, "2.2.0": false, "10.0.0": false,
	} {
		if got := claudeCountsAfresh(version); got != want {
			t.Errorf("%q: got %v", version, got)
		}
	}
}

func TestLimitsAndOverloadAreToldApart(t *testing.T) {
	const overloaded = "found the model's server overloaded"
	for message, want := range map[string]string{
		"You've hit your weekly limit · resets Mon 9am":                                 usageLimit,
		"You've hit your limit · resets 2am":                                            usageLimit,
		"Weekly limit reached. Use /login to change accounts":                           usageLimit,
		"You've reached your Fable 5 limit. Switch models.":                             usageLimit,
		"You've hit your Opus 4.5 limit":                                                usageLimit,
		"status 429":                                                                    usageLimit,
		"API Error: 529 Overloaded.":                                                    overloaded,
		`{"type":"overloaded_error"}`:                                                   overloaded,
		"Server is temporarily limiting requests (not your usage limit) · Rate limited": "",
		`{"status":529}`:                                                                overloaded,
		"EDQUOT: disk quota exceeded, write":                                            "",
		"file:///lib/cli.js:529\nTypeError: x is undefined":                             "",
		"at run (node:internal/main:429:401)":                                           "",
		"at run (/lib/cli.js:12:529)":                                                   "",
		"the context limit is 15290 tokens":                                             "",
	} {
		if got := knownCause(1, message); got != want {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
}

func TestOverlongRowStillEndsTheTurn(t *testing.T) {
	turn := begin(t, "pi", "")
	write(t, turn, piStart+"\n"+piSays+"\n"+`{"type":"agent_end","messages":["`+strings.Repeat("x", 3*maxRow)+`"]}`,
		32<<10)
	if held := len(turn.parser.(*pi).line); held > maxRow {
		t.Errorf("holds %d bytes", held)
	}
	if got := turn.End(0, ""); got.Failure != "" || got.Text != "Done." {
		t.Errorf("got %+v", got)
	}
}

func TestLongTextIsClipped(t *testing.T) {
	long := strings.Repeat("€", 10*maxText) + "end"
	turn := begin(t, "command", "")
	write(t, turn, long, 1000)
	got := turn.End(1, long)
	for s, limit := range map[string]int{got.Text: maxText, got.Failure: 2 * maxDetail} {
		if len(s) > limit || !utf8.ValidString(s) || !strings.HasSuffix(s, "€end") {
			t.Errorf("got %d bytes: %q", len(s), s)
		}
	}
}
