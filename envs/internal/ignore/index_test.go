package ignore

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// growingIndex returns an index of version 4 in which each path is the previous one and step.
func growingIndex(entries int, step string) []byte {
	content := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x04"), uint32(entries))
	for i := range entries {
		content = append(content, make([]byte, entryStatSize+20)...)
		content = binary.BigEndian.AppendUint16(content, uint16(min((i+1)*len(step), flagsPathLength)))
		content = append(content, "\x00"+step+"\x00"...)
	}
	return append(content, make([]byte, 20)...)
}

func TestIndexPastTheLimit(t *testing.T) {
	testhost.SkipIfShort(t, "it fills 256 MiB")
	// The paths of 724 such entries add up to just over the limit.
	for _, content := range [][]byte{make([]byte, MaxIndexSize+1), growingIndex(724, strings.Repeat("a", 1024))} {
		_, err := parseIndex(content)
		if err != ErrIndexTooLarge {
			t.Errorf("an index of %d bytes: %v", len(content), err)
		}
	}
}

func TestCutIndexIsDamaged(t *testing.T) {
	content := growingIndex(3, "a")
	for size := range len(content) + 1 {
		_, err := parseIndex(content[:size])
		if isWhole := size == len(content); isWhole != (err == nil) {
			t.Errorf("%d of %d bytes: %v", size, len(content), err)
		}
	}
}

func FuzzIndex(f *testing.F) {
	f.Add(growingIndex(3, "a/"), []byte("\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x03"))
	f.Fuzz(func(t *testing.T, content, bitmap []byte) {
		file, _ := parseIndex(content)
		kept, _ := withoutMarked(file.entries, bitmap)
		if len(kept) > len(file.entries) || len(file.entries) > len(content)/entryStatSize {
			t.Errorf("%d bytes gave %d entries, and then %d", len(content), len(file.entries), len(kept))
		}
	})
}
