package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/engine/internal/secrets"
)

// transcribe runs a turn whose stdout comes in pieces of the given size.
func transcribe(t *testing.T, name, stdout string, size int, hidden *secrets.Set) ([]Entry, Report) {
	t.Helper()
	var entries []Entry
	turn := harnessNamed(t, name).Begin("", launcher, hidden, func(e Entry) { entries = append(entries, e) })
	write(t, turn, stdout, size)
	report := turn.End(0, "")
	return entries, report
}

func TestTranscriptsHaveOneForm(t *testing.T) {
	t.Parallel()
	want := []Entry{
		{Kind: Session, Text: "s"},
		{Kind: Action, Tool: "shell", Text: "make"},
		{Kind: Output, Tool: "shell", Text: "no rule", Failed: true},
		{Kind: Action, Tool: "edit", Text: "/a"},
		{Kind: Output, Tool: "edit"},
		{Kind: Action, Tool: "mcp__db__ask", Text: `{"q":1}`},
		{Kind: Output, Tool: "mcp__db__ask", Text: "two"},
		{Kind: Said, Text: "Done."},
	}
	const two = `[{"type":"text","text":"two"}]`
	claude := func(kind, block string) string {
		return `{"type":"` + kind + `","session_id":"s","message":{"content":[{` + block + `}]}}`
	}
	for name, rows := range map[string][]string{
		"claude": {
			claudeInit,
			claude("assistant", `"type":"thinking","thinking":"Hm."`),
			claude("assistant", `"type":"tool_use","id":"1","name":"Bash","input":{"command":"make"}`),
			claude("user", `"type":"tool_result","tool_use_id":"1","content":"no rule\n","is_error":true`),
			claude("assistant", `"type":"tool_use","id":"2","name":"Write","input":{"file_path":"/a"}`),
			claude("user", `"type":"tool_result","tool_use_id":"2"`),
			claude("assistant", `"type":"tool_use","id":"3","name":"mcp__db__ask","input":{"q":1}`),
			claude("user", `"type":"tool_result","tool_use_id":"3","content":`+two),
			claudeSays,
		},
		"codex": {
			codexStart,
			`{"type":"item.started","item":{"id":"1","type":"command_execution","command":"/bin/bash -lc 'make'"}}`,
			`{"type":"item.completed","item":{"id":"1","type":"command_execution","command":"make",` +
				`"aggregated_output":"no rule\n","status":"failed"}}`,
			`{"type":"item.completed","item":{"id":"2","type":"file_change","changes":[{"path":"/a"}]}}`,
			`{"type":"item.completed","item":{"id":"3","type":"mcp_tool_call","server":"db","tool":"ask",` +
				`"arguments":{"q":1},"result":{"content":` + two + `},"error":null}}`,
			`{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}`,
		},
		"pi": {
			piStart,
			`{"type":"tool_execution_start","toolCallId":"1","toolName":"bash","args":{"command":"make"}}`,
			`{"type":"tool_execution_end","toolCallId":"1","isError":true,` +
				`"result":{"content":[{"type":"text","text":"no rule\n"}]}}`,
			`{"type":"tool_execution_start","toolCallId":"2","toolName":"write","args":{"path":"/a"}}`,
			`{"type":"tool_execution_end","toolCallId":"2"}`,
			`{"type":"tool_execution_start","toolCallId":"3","toolName":"mcp__db__ask","args":{"q":1}}`,
			`{"type":"tool_execution_end","toolCallId":"3","result":{"content":` + two + `}}`,
			piSays,
		},
	} {
		if got, _ := transcribe(t, name, strings.Join(rows, "\n"), 7, nil); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestEntriesComeBeforeTheTurnEnds(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]string{"claude": claudeInit, "codex": codexStart, "pi": piStart, "command": "s"} {
		var got []Entry
		turn := harnessNamed(t, name).Begin("", launcher, nil, func(e Entry) { got = append(got, e) })
		write(t, turn, row+"\n", 1)
		if len(got) != 1 || got[0].Text != "s" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestTranscriptOfATurnIsCapped(t *testing.T) {
	t.Parallel()
	for line, kept := range map[string]int{"x": maxTurnEntries, strings.Repeat("x", maxSaid): maxTurnBytes / maxSaid} {
		entries, report := transcribe(t, "command", strings.Repeat(line+"\n", kept)+"past\nlast", 4096, nil)
		if len(entries) != kept+1 || entries[kept-1].Kind != Said || entries[kept].Kind != Cut {
			t.Errorf("got %d entries, want %d and a cut", len(entries), kept)
		}
		if !strings.HasSuffix(report.Text, "last") {
			t.Errorf("the last message is lost: %.50q", report.Text)
		}
	}
}

func TestNoCutOrWriteSplitsASecret(t *testing.T) {
	t.Parallel()
	const secret = "QQQQQ\nZZZZZ"
	hidden := new(secrets.Set)
	if err := hidden.Add(secret); err != nil {
		t.Fatal(err)
	}
	check := func(name, stdout string, size int) {
		t.Helper()
		entries, report := transcribe(t, name, stdout, size, hidden)
		if all := fmt.Sprint(entries, report); len(entries) == 0 || strings.ContainsAny(all, "QZ") {
			t.Errorf("%s, %d bytes in pieces of %d: %d entries, or a part of the secret",
				name, len(stdout), size, len(entries))
		}
	}

	for size := 1; size < 20; size++ {
		check("command", "a\nb "+secret+" c\nd", size)
	}
	for _, limit := range []int{maxDetail, maxAction, maxText, maxSaid, 64 << 10} {
		filler := strings.Repeat("x", limit-3)
		for _, words := range []string{filler + secret, secret + filler} {
			check("command", words+filler, 1000)
			check("command", words, 1000)
			check("codex", fmt.Sprintf(`{"type":"item.completed","item":{"type":"agent_message","text":%[1]q}}
				{"type":"item.completed","item":{"type":"command_execution","command":%[1]q,"aggregated_output":%[1]q}}
				{"type":"turn.failed","error":{"message":%[1]q}}`, words), 1000)
		}
	}
}
