package lsview

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"strconv"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// PrintEntries prints the mode, size, time and name of each entry on a line.
func PrintEntries(w io.Writer, entries []envs.FileInfo) error {
	var largest int64
	for _, entry := range entries {
		largest = max(largest, entry.Size)
	}
	width := len(strconv.FormatInt(largest, 10))
	terminal := cli.IsTerminal(w)

	out := bufio.NewWriter(w)
	for _, entry := range entries {
		name := entry.Name
		if entry.Kind() == envs.KindSymlink {
			name += " -> " + entry.Target
		}
		if terminal {
			name = text.Escape(name)
		}
		modified := entry.ModTime.Local().Format("2006-01-02 15:04")
		fmt.Fprintf(out, "%s  %*d  %s  %s\n", modeLetters(entry), width, entry.Size, modified, name)
	}
	return out.Flush()
}

// modeLetters spells a mode as ls does, which fs.FileMode does not.
func modeLetters(entry envs.FileInfo) string {
	letters := []byte(entry.Mode.Perm().String())
	letters[0] = kindLetters[entry.Kind()]
	if entry.Mode&fs.ModeCharDevice != 0 {
		letters[0] = 'c'
	}
	for _, bit := range specialBits {
		if entry.Mode&bit.mode == 0 {
			continue
		}
		if letters[bit.column] == 'x' {
			letters[bit.column] = bit.withExecute
		} else {
			letters[bit.column] = bit.withoutExecute
		}
	}
	return string(letters)
}

// specialBits describes the mode bits that ls shows in the column of an execute bit.
var specialBits = []struct {
	mode                        fs.FileMode
	octal                       uint32
	column                      int
	withExecute, withoutExecute byte
}{
	{mode: fs.ModeSetuid, octal: 0o4000, column: 3, withExecute: 's', withoutExecute: 'S'},
	{mode: fs.ModeSetgid, octal: 0o2000, column: 6, withExecute: 's', withoutExecute: 'S'},
	{mode: fs.ModeSticky, octal: 0o1000, column: 9, withExecute: 't', withoutExecute: 'T'},
}

var kindLetters = map[envs.FileKind]byte{
	envs.KindFile:    '-',
	envs.KindDir:     'd',
	envs.KindSymlink: 'l',
	envs.KindFIFO:    'p',
	envs.KindSocket:  's',
	envs.KindDevice:  'b',
}
