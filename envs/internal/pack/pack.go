// Package pack is the format of a packed tree: a series of entries within one
// zstd stream. Unlike tar, it lets a file fail or change size part-way, and gives
// each its own checksum, which can be verified before the file is put in place.
//
//	entry   = path mode uid seconds nanoseconds target [chunk... 0 crc32c] failure
//	failure = kind message, both empty if there was none
//
// Numbers are varints, and strings and chunks start with their length. Only a
// regular file has the part in brackets. An empty path ends the series.
package pack

import (
	"hash/crc32"
	"io/fs"
	"time"
)

const (
	magic     = "awf-pack-1"
	maxString = 64 << 10
	window    = 1 << 20
)

// Entry describes what follows it in a stream.
type Entry struct {
	Path    string
	Mode    fs.FileMode
	UID     uint32
	ModTime time.Time
	Target  string
}

func updateCRC(crc uint32, data []byte) uint32 {
	return crc32.Update(crc, crc32.MakeTable(crc32.Castagnoli), data)
}
