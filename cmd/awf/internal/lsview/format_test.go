//go:build unix

package lsview

import (
	"bufio"
	"io/fs"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/awf/awf/envs"
)

func TestLsEscapesNamesOnATerminal(t *testing.T) {
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	defer terminal.Close()
	err = PrintEntries(terminal, []envs.FileInfo{{Name: "\x1b[2J\n", Mode: fs.ModeSymlink, Target: "\xff"}})
	if err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(screen).ReadString('\n'); !strings.HasSuffix(line, `  \x1b[2J\n -> \xff`+"\r\n") {
		t.Errorf("got %q, %v", line, err)
	}
}

func TestLsSpellsModes(t *testing.T) {
	for mode, want := range map[fs.FileMode]string{
		fs.ModeDir | fs.ModeSticky | 0o777:        "drwxrwxrwt",
		fs.ModeSetuid | fs.ModeSetgid | 0o740:     "-rwsr-S---",
		fs.ModeDevice | fs.ModeCharDevice | 0o666: "crw-rw-rw-",
		fs.ModeNamedPipe | 0o600:                  "prw-------",
	} {
		if got := modeLetters(envs.FileInfo{Mode: mode}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
