package lsview

import (
	"unicode/utf8"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
)

// PrintJSON prints one JSON object for each entry.
func PrintJSON(call *cli.Call, entries []envs.FileInfo) error {
	for _, entry := range entries {
		if err := call.PrintJSON(newEntryReport(entry)); err != nil {
			return err
		}
	}
	return nil
}

// entryReport is a file as JSON shows it.
type entryReport struct {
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

func newEntryReport(info envs.FileInfo) entryReport {
	report := entryReport{
		Name:    info.Name,
		Kind:    info.Kind(),
		Size:    info.Size,
		Mode:    uint32(info.Mode.Perm()),
		ModTime: info.ModTime.UnixNano(),
		UID:     info.UID,
		GID:     info.GID,
		Target:  info.Target,
	}
	for _, bit := range specialBits {
		if info.Mode&bit.mode != 0 {
			report.Mode |= bit.octal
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
