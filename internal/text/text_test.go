package text

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestEscape(t *testing.T) {
	for in, want := range map[string]string{
		"plain é 日本":  "plain é 日本",
		"a\x1b[2Jb":   `a\x1b[2Jb`,
		"a\nb\r\t":    `a\nb\r\t`,
		"\xff\u009b":  `\xff\u009b`,
		"a\u202egnp.": `a\u202egnp.`,
	} {
		if got := Escape(in); got != want {
			t.Errorf("Escape(%q) = %q, want %q", in, got, want)
		}
	}
	if got, want := EscapeLines("a\tb\r\nc\rd\x07\n"), "a\tb\nc\\rd\\a\n"; got != want {
		t.Errorf("EscapeLines = %q, want %q", got, want)
	}
}

func TestQuoteSurvivesTheShell(t *testing.T) {
	words := []string{"", "plain", "a b", "it's", "$HOME", "`id`", "a\nb", "*", "~", "a=b", "\xff", `\`}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\0' `+Quote(words...)).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

func TestTail(t *testing.T) {
	for _, c := range []struct {
		in           string
		bytes, lines int
		want         string
	}{
		{"a\nb\nc\n", 0, 2, "b\nc\n"},
		{"a\nb\nc", 0, 2, "b\nc"},
		{"a\nb\n", 0, 2, "a\nb\n"},
		{"\n\n\n", 0, 1, "\n"},
		{"日本語", 7, 0, "本語"},
		{"\x80\x80\x80\x80\x80\x80", 5, 0, "\x80\x80"},
		{"", 1, 1, ""},
	} {
		if got := Tail([]byte(c.in), c.bytes, c.lines); string(got) != c.want {
			t.Errorf("Tail(%q, %d, %d) = %q, want %q", c.in, c.bytes, c.lines, got, c.want)
		}
	}
}

func TestSplit(t *testing.T) {
	want := []string{"a", "", "b c", "it's", `"\x`, "d e", "$HOME"}
	for _, line := range []string{Quote(want...), ` a "" "b c" it\'s "\"\x"	d\ e $HOME `} {
		if got, err := Split(line); !slices.Equal(got, want) {
			t.Errorf("Split(%s) = %q, %v", line, got, err)
		}
	}
	if got, err := Split("a 'b"); err == nil {
		t.Errorf("an open quote gave %q", got)
	}
}

func FuzzQuotingAndEscaping(f *testing.F) {
	f.Add(`a 'b "c' \d`, "\x1b[2J\xff\u202e")
	f.Fuzz(func(t *testing.T, first, second string) {
		_, _ = Split(first)
		if got, err := Split(Quote(first, second)); err != nil || !slices.Equal(got, []string{first, second}) {
			t.Errorf("quoted and split, they are %q, %v", got, err)
		}
		if escaped := Escape(second); !utf8.ValidString(escaped) || strings.ContainsFunc(escaped, unicode.IsControl) {
			t.Errorf("escaped, it is %q", escaped)
		}
	})
}
