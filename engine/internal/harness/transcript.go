package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/awf/awf/engine/internal/secrets"
	"github.com/awf/awf/internal/text"
)

// The limits of a transcript. docs/agents.md states them.
const (
	maxSaid        = 8 << 10
	maxAction      = 2 << 10
	maxOutput      = 2 << 10
	maxOutputLines = 20
	maxToolName    = 100

	maxTurnBytes   = 1 << 20
	maxTurnEntries = 5000
)

// The names of the tools that all the programs have.
const (
	toolShell = "shell"
	toolRead  = "read"
	toolEdit  = "edit"
)

// EntryKind says what an [Entry] holds.
type EntryKind int

// The kinds of entry.
const (
	Session EntryKind = iota // the id of the session, which may not be resumable yet
	Said                     // words of the agent
	Action                   // what a tool was asked to do
	Output                   // the end of a tool's result
	Cut                      // a note that the turn's further entries are left out
)

// Entry is one piece of a turn's transcript, in the same form for every program.
type Entry struct {
	Kind   EntryKind
	Text   string
	Tool   string // of an Action or an Output
	Failed bool   // whether an Output is that of a failure
}

// A transcript passes on the entries of a turn, within the limits. It masks each text before it cuts it.
type transcript struct {
	secrets *secrets.Set
	onEntry func(Entry)

	session string
	// running holds the tools whose results are to come, by the ids of their calls.
	running map[string]string
	entries int
	bytes   int
	cut     bool
}

func (t *transcript) announce(session string) {
	if session != "" && session != t.session {
		t.session = session
		t.onEntry(Entry{Kind: Session, Text: session})
	}
}

func (t *transcript) say(words string) {
	if strings.TrimSpace(words) != "" {
		t.add(Entry{Kind: Said, Text: t.head(words, maxSaid)})
	}
}

// act records a call of a tool, unless the program has already told of it.
func (t *transcript) act(id, tool, what string) {
	if _, known := t.running[id]; known || t.cut {
		return
	}
	tool = t.head(tool, maxToolName)
	t.running[id] = tool
	t.add(Entry{Kind: Action, Tool: tool, Text: t.head(what, maxAction)})
}

// actWithInput is act for claude and pi, whose tools have much the same names and inputs.
func (t *transcript) actWithInput(id, tool string, input json.RawMessage) {
	var fields struct {
		Command  string `json:"command"`
		Path     string `json:"path"`
		FilePath string `json:"file_path"`
	}
	_ = json.Unmarshal(input, &fields) // An input of another shape is shown as it is.
	path := cmp.Or(fields.FilePath, fields.Path)

	switch strings.ToLower(tool) {
	case "bash":
		t.act(id, toolShell, cmp.Or(fields.Command, string(input)))
	case "read":
		t.act(id, toolRead, cmp.Or(path, string(input)))
	case "write", "edit":
		t.act(id, toolEdit, cmp.Or(path, string(input)))
	default:
		t.act(id, tool, string(input))
	}
}

func (t *transcript) output(id, result string, failed bool) {
	tool := t.running[id]
	delete(t.running, id)

	result = trimEnd(t.secrets.Mask(result))
	end := string(text.Tail([]byte(result), maxOutput, maxOutputLines))
	if len(end) < len(result) {
		end = "…" + end
	}
	t.add(Entry{Kind: Output, Tool: tool, Text: end, Failed: failed})
}

func (t *transcript) add(e Entry) {
	if t.cut {
		return
	}
	t.entries++
	t.bytes += len(e.Text)
	if t.entries > maxTurnEntries || t.bytes > maxTurnBytes {
		t.cut = true
		const format = "the rest of this turn is left out: a turn's transcript keeps %d entries and %d MiB"
		e = Entry{Kind: Cut, Text: fmt.Sprintf(format, maxTurnEntries, maxTurnBytes>>20)}
	}
	t.onEntry(e)
}

func (t *transcript) head(s string, limit int) string {
	s = trimEnd(t.secrets.Mask(s))
	if len(s) > limit {
		return string(text.Head([]byte(s), limit, 0)) + "…"
	}
	return s
}

func trimEnd(s string) string { return strings.TrimRight(s, " \t\r\n") }
