package wire

import (
	"io/fs"
	"path"
	"time"

	"github.com/awf/awf/envs"
)

// Walked is envs.Entry on the wire, in less than half the bytes.
type Walked struct {
	_             struct{} `cbor:",toarray"`
	Path          string
	Size          int64
	Mode          fs.FileMode
	Seconds       int64
	Nanoseconds   uint32
	UID, GID      uint32
	Target        string
	Device, Inode uint64
}

// ToWalked converts an entry for the wire.
func ToWalked(e envs.Entry) Walked {
	return Walked{
		Path:        e.Path,
		Size:        e.Size,
		Mode:        e.Mode,
		Seconds:     e.ModTime.Unix(),
		Nanoseconds: uint32(e.ModTime.Nanosecond()),
		UID:         e.UID,
		GID:         e.GID,
		Target:      e.Target,
		Device:      e.ID.Device,
		Inode:       e.ID.Inode,
	}
}

// Entry undoes [ToWalked].
func (w Walked) Entry() envs.Entry {
	return envs.Entry{Path: w.Path, FileInfo: envs.FileInfo{
		Name:    path.Base(w.Path),
		Size:    w.Size,
		Mode:    w.Mode,
		ModTime: time.Unix(w.Seconds, int64(w.Nanoseconds)).UTC(),
		UID:     w.UID,
		GID:     w.GID,
		Target:  w.Target,
		ID:      envs.FileID{Device: w.Device, Inode: w.Inode},
	}}
}
