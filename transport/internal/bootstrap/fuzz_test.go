//go:build unix

package bootstrap

import (
	"context"
	"crypto/sha256"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

type emptyWorkers struct{}

func (emptyWorkers) Build() string { return "0123456789abcdef" }

func (emptyWorkers) Load(context.Context, string, string) (_ []byte, _ [sha256.Size]byte, _ error) {
	return
}

// cannedProcess is a host that prints a text, whatever it is sent.
type cannedProcess struct{ process }

func (cannedProcess) Write(p []byte) (int, error) { return len(p), nil }
func (cannedProcess) CloseWrite() error           { return nil }

// FuzzReplies takes "@" for the marker, which is random.
func FuzzReplies(f *testing.F) {
	f.Add("motd\n@ host Linux x86_64\n@ skip /home: full\n@ need gzip\n@ ready\nhello", "")
	f.Add("@ host \x1b[2J plan9\n@ need plain\n", "\x1b]0;title\a")
	f.Add("@ host Darwin arm64\n@ intact /a\n@ broken /b\n@ fail \x9b\n", "sh: 1: oops")
	f.Add("@ host Windows \x1b[2J\r\n", "is not recognized as\r\n")
	f.Fuzz(func(t *testing.T, stdout, stderr string) {
		launch := func(_ context.Context, cmd Command) (Process, error) {
			marked := strings.NewReader(strings.ReplaceAll(stdout, "@", cmd.Argv[4]))
			p := process{Reader: marked, stderr: strings.NewReader(stderr), sent: new(atomic.Int64), kill: func() {}}
			return &cannedProcess{process: p}, nil
		}
		var notices strings.Builder
		conn, startErr := Start(t.Context(), launch, emptyWorkers{}, Options{Notices: &notices})
		if startErr == nil {
			if rest, _ := io.ReadAll(conn); !strings.Contains(stdout, "@") || len(rest) > 16*len(stdout) {
				t.Errorf("started, with %q to come", rest)
			}
			conn.Close()
		}
		_, listErr := Manage(t.Context(), launch, emptyWorkers{}, Options{}, List)
		said := strings.TrimSuffix(notices.String(), "\n")
		for _, err := range []error{startErr, listErr} {
			if err != nil {
				said += err.Error() + hint.Of(err)
			}
		}
		if said != text.Escape(said) {
			t.Errorf("said %q", said)
		}
	})
}
