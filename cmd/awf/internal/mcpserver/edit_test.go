package mcpserver

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
)

// fileWith returns the path of a new file.
func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// contested is a machine on which another writer gets in between the first read and the write.
type contested struct {
	envs.ExecutionEnv
	interfere func() error
}

func (c contested) Write(ctx context.Context, path string, r io.Reader, opts envs.WriteOptions) error {
	if err := c.interfere(); err != nil {
		return err
	}
	return c.ExecutionEnv.Write(ctx, path, r, opts)
}

func TestEditKeepsWhatAnotherWriterDid(t *testing.T) {
	env := openLocal(t)
	for theirs, want := range map[string]string{"old theirs": "new theirs", "OLD": "OLD", "old old": "old old"} {
		path := fileWith(t, "old")
		interfere := sync.OnceValue(func() error { return os.WriteFile(path, []byte(theirs), 0o600) })
		_, err := new(server).edit(t.Context(), contested{env, interfere},
			editInput{Path: path, Old: "old", New: "new"})
		if content, _ := os.ReadFile(path); string(content) != want || (err != nil) != (want == theirs) {
			t.Errorf("after %q, the file holds %q, and the error is %v", theirs, content, err)
		}
	}
}

func TestEditIsNotRetriedIfAVersionWasLeftAside(t *testing.T) {
	tries := 0
	interfere := func() error {
		tries++
		return &envs.Error{Kind: envs.ErrChanged, Err: envs.ErrExists}
	}
	in := editInput{Path: fileWith(t, "old"), Old: "old", New: "new"}
	if _, err := new(server).edit(t.Context(), contested{openLocal(t), interfere}, in); err == nil || tries != 1 {
		t.Errorf("got %v after %d tries", err, tries)
	}
}

func TestThreeServersLoseNoEdit(t *testing.T) {
	const servers, editsEach = 3, 20
	env := openLocal(t)
	for _, linked := range []bool{false, true} {
		path := fileWith(t, "END\n")
		if linked { // Such a file is written in place.
			if err := os.Link(path, path+"2"); err != nil {
				t.Fatal(err)
			}
		}
		var editing sync.WaitGroup
		var reported sync.Map
		for i := range servers {
			editing.Go(func() {
				s := new(server)
				for j := range editsEach {
					line := fmt.Sprintf("<%d %d>\n", i, j)
					_, err := s.edit(t.Context(), env, editInput{Path: path, Old: "END", New: line + "END"})
					if err != nil && !linked { // In place, a reader can see half of a write, and refuse.
						t.Error(err)
					}
					reported.Store(line, err == nil)
				}
			})
		}
		editing.Wait()
		content, _ := os.ReadFile(path)
		for line, done := range reported.Range {
			if n := strings.Count(string(content), line.(string)); n > 1 || done != (n == 1) {
				t.Errorf("linked: %v; %q is there %d times, and was reported as done: %v", linked, line, n, done)
			}
		}
	}
}

func TestEditsAreMadeWholeOrNotAtAll(t *testing.T) {
	client := connectOverLongLink(t, 0)
	type list = []map[string]any
	for _, c := range []struct {
		in         map[string]any
		said, want string
	}{
		{
			map[string]any{"edits": list{{"old": "a", "new": "b"}, {"old": "b", "new": "x", "all": true}}},
			"replaced: 3", "x x",
		},
		{
			map[string]any{"edits": list{{"old": "a", "new": "x"}, {"old": "a", "new": "y"}}},
			"edit 2 of 2: old is not", "a b",
		},
		{map[string]any{"edits": list{{"old": "a"}}}, `"new"`, "a b"},
		{map[string]any{"edits": list{{"old": "a", "new": "x"}}, "all": true}, "inside the list", "a b"},
		{map[string]any{"edits": list{}}, "give old and new", "a b"},
		{map[string]any{"old": "a"}, "give old and new", "a b"},
		{map[string]any{"new": "a"}, "old is empty", "a b"},
		{map[string]any{"old": "a ", "new": ""}, "replaced: 1.\n     1\tb\n", "b"},
	} {
		path := fileWith(t, "a b")
		c.in["path"] = path
		said, failed := client.call(t, "edit", c.in)
		content, _ := os.ReadFile(path)
		if !strings.Contains(said, c.said) || string(content) != c.want || failed != (c.want == "a b") {
			t.Errorf("%v left %q, and said %q", c.in, content, said)
		}
	}
}

func TestEditShowsTheChangedLines(t *testing.T) {
	env := openLocal(t)
	const letters = "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\nk\nl\n"
	for _, c := range []struct {
		content string
		edits   []replacement
		want    string // how the result ends, with single spaces between words
	}{
		{letters, []replacement{{Old: "f\n", New: "F\n"}}, "1. 4 d 5 e 6 F 7 g 8 h"},
		{
			letters, []replacement{{Old: "l", New: "L"}, {Old: "a", New: "1\n2"}},
			"2. 1 1 2 2 3 b 4 c ... 11 j 12 k 13 L",
		},
		{letters, []replacement{{Old: "c", New: "C"}, {Old: "e", New: "E"}}, "2. 1 a 2 b 3 C 4 d 5 E 6 f 7 g"},
		{letters, []replacement{{Old: "f", New: "x\ny"}, {Old: "e\nx", New: "z"}}, "2. 3 c 4 d 5 z 6 y 7 g 8 h"},
		{letters, []replacement{{Old: "k\nl\n"}}, "1. 9 i 10 j"},
		{"\uFEFFa\r\n\x1b", []replacement{{Old: "a", New: "b"}}, `1. 1 b 2 \x1b`},
		{"a", []replacement{{Old: "a"}}, "1. [The file is empty.]"},
		{"a", []replacement{{Old: "a", New: strings.Repeat("é", 999)}}, "é [the line goes on]"},
		{
			strings.Repeat("a\n", 999), []replacement{{Old: "a", New: "b", All: true}},
			"60 b [For the rest, read with offset=61.]",
		},
	} {
		result, err := new(server).edit(t.Context(), env, editInput{Path: fileWith(t, c.content), Edits: c.edits})
		if err != nil {
			t.Fatal(err)
		}
		if said := strings.Join(strings.Fields(result.(*mcp.TextContent).Text), " "); !strings.HasSuffix(said, c.want) {
			t.Errorf("%.40v: got %q, want %q", c.edits, said, c.want)
		}
	}
}

func TestReplace(t *testing.T) {
	for _, c := range []struct {
		content, old, replacement string
		all                       bool
		want                      string // "" for a refusal
	}{
		{"a\r\nb\nc\r\n", "b", "1\n2", false, "a\r\n1\n2\nc\r\n"},
		{"a\r\nb", "b", "1\n2", false, "a\r\n1\r\n2"},
		{"a\r\nb\r\n", "\nb", "\nc", false, "a\r\nc\r\n"},
		{"a\nb\n", "a\r\nb", "c\r\nd", false, "c\nd\n"},
		{"x\r\n\xffx\n", "x", "y\n", true, "y\r\n\r\n\xffy\n\n"},
		{"aaa", "aa", "b", false, ""},
		{"a", "b", "c", true, ""},
		{"a", "", "c", true, ""},
	} {
		got, _, err := replace(c.content, c.old, c.replacement, c.all, new(changes))
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%q with %q for %q is %q, %v; want %q", c.content, c.replacement, c.old, got, err, c.want)
		}
	}
}
