package foreground

import (
	"strings"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/screen"
)

func TestABannerAtAnyByteLeavesNoTrace(t *testing.T) {
	output := "one\r\n\x1b[1;31mé漢字\x1b]0;title\x07" + strings.Repeat("wrapped 字", 12) + "\x1b[m\r\n" +
		"\x1b7\x1b(0lqk\x1b(B\x1b[4hab\x1b[4l\x1b8\r\n$ \x1bP" + strings.Repeat("picture", 50) + "\x1b\\" +
		"\x1b[?1049h\x1b[H\x1b[44mtop\x1b[2;5r\x1b[?6h\x1b[3Hinside"
	for _, cols := range []int{80, 30, 5} {
		for cut := range len(output) {
			want, got := screen.New(6, cols), screen.New(6, cols)
			b := newBanner(envs.TerminalSize{Rows: 6, Cols: cols}, "")
			b.status = resume.Status{Down: true}
			_, _ = got.Write(b.pass([]byte(output[:cut])))
			shown := b.show()
			if len(shown) == 0 && !strings.Contains(output[:cut], "picture") {
				t.Fatalf("no banner shows after %q", output[:cut])
			}
			_, _ = got.Write(shown)
			_, _ = got.Write(b.hide())
			_, _ = got.Write(b.pass([]byte(output[cut:])))
			_, _ = want.Write([]byte(output))
			if string(got.Draw()) != string(want.Draw()) {
				t.Fatalf("%d columns, a banner after %q:\ngot  %q\nwant %q",
					cols, output[:cut], got.Draw(), want.Draw())
			}
		}
	}
}
