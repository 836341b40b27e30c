package screen

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// pieces are what random output is made of. Terminals agree on what they do.
var pieces = []string{
	"word ", "日本語", "e\u0301", strings.Repeat("long ", 30), "\r\n", "\r\n\r\n\r\n", "\r", "\n", "\t",
	"\x1b[31;1m", "\x1b[38;5;200;4m", "\x1b[38:2::1:2:3m", "\x1b[7m", "\x1b[m", "\x1b(0lqk\x1b(B",
	"\x1b[H", "\x1b[30;1H", "\x1b[12;90H", "\x1b[3A", "\x1b[2B", "\x1b[K", "\x1b[2K", "\x1b[J",
	"\x1b[9;1H\x1b[2L", "\x1b[9;1H\x1b[2M", "\r\x1bM", "\x1b[2S", "\x1b[2T", "\x1b[5;20r", "\x1b[r",
	"\rabcdef\r\x1b[2P", "\rabcdef\r\x1b[3X", "\rx\x1b[4b", "\x1b[?1049h", "\x1b[?1h\x1b=", "\x1b[?1l\x1b>",
	"\x1b[?25l", "\x1b[?1002;1006h", "\x1b[?1003h", "\x1b[?1000l", "\x1b]2;a title\a",
}

func randomOutput(random *rand.Rand, n int) []byte {
	var out []byte
	for range n {
		out = append(out, pieces[random.IntN(len(pieces))]...)
	}
	return out
}

// inTmux returns the state in which output leaves tmux.
func inTmux(t *testing.T, output []byte) string {
	dir := t.TempDir()
	const end = "\x1b]7;end\a"
	if err := os.WriteFile(filepath.Join(dir, "output"), slices.Concat(output, []byte(end)), 0o600); err != nil {
		t.Fatal(err)
	}
	tmux := testhost.StartTmux(t, dir, os.Environ(), "sh", "-c", "stty raw -echo; cat output; exec cat")
	defer tmux.HangUp()
	tmux.AwaitFormat("#{pane_path}", "end")
	return tmux.State()
}

func TestDrawingLeavesTmuxAsTheOutputDoes(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		output := randomOutput(random, 150)
		if seed%2 == 0 {
			output = append(output, "\x1b[?1049l"...)
		}
		cut := random.IntN(len(output))
		s := New(30, 100)
		_, _ = s.Write(output[:cut])

		want := inTmux(t, output)
		got := inTmux(t, append(s.Draw(), output[cut:]...))
		if got != want {
			t.Errorf("seed %d: got\n%s\nwant\n%s", seed, got, want)
		}
	}
}

// visible describes the pages and the modes.
func visible(s *Screen) string {
	var out []byte
	for _, l := range slices.Concat(s.normal.lines, s.page().lines) {
		out = append(out, bytes.TrimRight(appendCells(nil, l.cells), " ")...)
		out = append(out, '\n')
	}
	return fmt.Sprintf("%q %v %d %d %d", appendModes(out, s.modes), s.cursor, s.alternateMode, s.top, s.bottom)
}

func FuzzDrawingRebuildsTheScreen(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(randomOutput(rand.New(rand.NewPCG(seed, 1)), 20), uint8(seed), uint8(seed*7))
	}
	rare := []byte("\x1b[2;4r\x1b[?6h\x1b[44m\x1b[4h日\x1b[9@\x1b7\x1b[?7l\x1b[3g\x1b[>1u\x1b]4;1;red\a\x1b[!p")
	f.Add(rare, uint8(5), uint8(1))
	f.Fuzz(func(t *testing.T, output []byte, rows, cols uint8) {
		s := New(6, 9)
		_, _ = s.Write(output)
		s.Resize(int(rows%12), int(cols%16))
		_, _ = s.Write(output)

		rebuilt := New(s.rows, s.cols)
		_, _ = rebuilt.Write(s.Draw())
		if got, want := visible(rebuilt), visible(s); got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
		_, _ = rebuilt.Write(append([]byte{cancel}, s.DrawRow(0)...))
		if got, want := visible(rebuilt), visible(s); got != want {
			t.Fatalf("after DrawRow: got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestResizingWrapsTextAnew(t *testing.T) {
	s := New(4, 10)
	_, _ = s.Write([]byte("first\r\n0123456789abc"))
	s.Resize(4, 4)
	s.Resize(4, 20)
	_, _ = s.Write([]byte("!"))
	if got := string(s.Draw()); !strings.Contains(got, "first\r\n0123456789abc!\r\n") {
		t.Errorf("got %q", got)
	}
}

func TestEndlessOutputIsNotKept(t *testing.T) {
	for _, flood := range [][2]string{
		{"", "x"}, {"", "line\r\n"}, {"e", "\u0301"}, {"\x1b]2;", "x"},
		{"\x1b[", "1;"}, {"\x1b", " "}, {"", "\x1b[>1u"},
	} {
		s := New(24, 80)
		_, _ = s.Write([]byte(flood[0] + strings.Repeat(flood[1], 3*historyPart/len(flood[1]))))
		if size := len(s.Draw()); size > 2*historyPart+4<<10 {
			t.Errorf("%q leaves %d bytes", flood, size)
		}
	}
}

func TestACharacterIsRepeatedAcrossADrawing(t *testing.T) {
	for _, before := range []string{"ax", "\x1b[31m ", "\x1b(0q"} {
		const repeat = "\x1b[4b\x1b(B|"
		s := New(30, 100)
		_, _ = s.Write([]byte(before))
		want := inTmux(t, []byte(before+repeat))
		got := inTmux(t, append(s.Draw(), repeat...))
		if got != want {
			t.Errorf("after %q: got\n%s\nwant\n%s", before, got, want)
		}
	}
}

func TestAPanicOnlyBreaksTheScreen(t *testing.T) {
	for name, use := range map[string]func(*Screen){
		"Write":   func(s *Screen) { _, _ = s.Write([]byte("x")) },
		"Draw":    func(s *Screen) { s.Draw() },
		"DrawRow": func(s *Screen) { s.DrawRow(0) },
		"Cover":   func(s *Screen) { s.Cover("text") },
		"Uncover": func(s *Screen) { s.Uncover(false) },
	} {
		s := New(4, 10)
		_, _ = s.Write([]byte("\xe6"))
		s.normal.lines = nil
		use(s)
		if !s.Broken() || s.InSequence() || s.Draw() != nil {
			t.Errorf("%s: the screen is still in use", name)
		}
	}
}
