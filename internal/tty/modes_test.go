package tty

import (
	"strings"
	"testing"
)

func TestModesResetOnlyWhatWasLeftChanged(t *testing.T) {
	escapes := strings.NewReplacer("^", "\x1b")
	for output, want := range map[string]string{
		"plain [?1049h é\r\n":                 "",
		"^[?1049h^[?25l^=^[?1049l^[?25h^>":    "",
		"^[?1049h^[?25l":                      "^[?1049l^[?25h",
		"^[?1000;1006;2004;12h^[?1006l":       "^[?1000l^[?2004l",
		"^[?1049h^[2;9r^[>1u^[>1u^[>1u^[<u":   "^[<2u^7^[r^8^[?1049l",
		"^[1;31mred":                          "^[m",
		"^[31mred^[00m^(0q^(B^[5 q^[ q^[<9u":  "",
		"^=^(0^[4h^[5 q":                      "^(B^>^[0 q^[4l",
		"^[>4;2m":                             "^[>4m",
		"^[>4;2m^[>4;m":                       "",
		"^[?1049h^[>1u^c":                     "",
		"^]0;title\a^Pdata^\\^[?25\x18l":      "",
		"^]0;half a tit":                      "^\\",
		"^[?25l^[?10":                         "^\\^[?25h",
		"^[" + strings.Repeat("1;", 99) + "H": "",
	} {
		var whole, bytewise Modes
		data := []byte(escapes.Replace(output))
		_, _ = whole.Write(data)
		for i := range data {
			_, _ = bytewise.Write(data[i : i+1])
		}
		want = escapes.Replace(want)
		if whole.Reset() != want || bytewise.Reset() != want {
			t.Errorf("after %q: got %q, and byte by byte %q; want %q", output, whole.Reset(), bytewise.Reset(), want)
		}
	}
}
