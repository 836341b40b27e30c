package lsview

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"unicode/utf8"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

func PrintEntries(w io.Writer, entries []envs.FileInfo) error {
	var largest int64
	for _, entry := range entries {
		largest = max(largest, entry.Size)
	}
	width, terminal, out := len(strconv.FormatInt(largest, 10)), cli.IsTerminal(w), bufio.NewWriter(w)
	for _, entry := range entries {
		name := entry.Name
		if entry.Kind() == envs.KindSymlink {
			name += " -> " + entry.Target
		}
		if terminal {
			name = text.Escape(name)
		}
		fmt.Fprintf(out, "%s  %*d  %s  %s\n", modeLetters(entry), width, entry.Size, entry.ModTime.Local().Format("2006-01-02 15:04"), name)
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
	for i, bit := range specialBits {
		switch execute := &letters[3*i+3]; {
		case entry.Mode&bit == 0:
		case *execute == 'x':
			*execute = "sst"[i]
		default:
			*execute = "SST"[i]
		}
	}
	return string(letters)
}

var specialBits = []fs.FileMode{fs.ModeSetuid, fs.ModeSetgid, fs.ModeSticky}

var kindLetters = map[envs.FileKind]byte{
	envs.KindFile: '-', envs.KindDir: 'd', envs.KindSymlink: 'l', envs.KindFIFO: 'p', envs.KindSocket: 's', envs.KindDevice: 'b',
}

// Entry is a file as JSON shows it.
type Entry struct {
	Name    string        `json:"name"`
	Kind    envs.FileKind `json:"kind"`
	Size    int64         `json:"size"`
	Mode    uint32        `json:"mode"`
	ModTime int64         `json:"mtime_ns"`
	UID     uint32        `json:"uid"`
	GID     uint32        `json:"gid"`
	Target  string        `json:"link_target"`
	// A JSON string holds only UTF-8, so other names are also given exactly.
	NameBytes   []byte `json:"name_base64,omitempty"`
	TargetBytes []byte `json:"link_target_base64,omitempty"`
}

func NewEntry(info envs.FileInfo) Entry {
	report := Entry{
		Name: info.Name, Kind: info.Kind(), Size: info.Size, Mode: uint32(info.Mode.Perm()),
		ModTime: info.ModTime.UnixNano(), UID: info.UID, GID: info.GID, Target: info.Target,
	}
	for i, bit := range specialBits {
		if info.Mode&bit != 0 {
			report.Mode |= 0o4000 >> i
		}
	}
	if !utf8.ValidString(info.Name) {
		report.NameBytes = []byte(info.Name)
	}
	if !utf8.ValidString(info.Target) {
		report.TargetBytes = []byte(info.Target)
	}
	return report
}
