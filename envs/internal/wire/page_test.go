package wire

import (
	"strings"
	"testing"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/buffer"
)

func TestCompressedPageIsBounded(t *testing.T) {
	for size, wantErr := range map[int]bool{maxCompressedPage: false, 2 * maxPayload: true} {
		item := strings.Repeat("x", size)
		payload := pageEncoder().EncodeAll(must(encoding.Marshal([]string{item})), nil)
		items, err := decodePage[string](Packet{payload: &buffer.Buffer{Bytes: payload}})
		if (err != nil) != wantErr || err == nil && (len(items) != 1 || items[0] != item) {
			t.Errorf("a page of %d bytes gave %d items and %v", size, len(items), err)
		}
	}
}

func TestWalkedKeepsAWholeEntry(t *testing.T) {
	entry := envs.Entry{Path: "dir/\xe9", FileInfo: envs.FileInfo{
		Name: "\xe9", Size: 1 << 40, Mode: 0o640, ModTime: time.Unix(-5, 7).UTC(), UID: 1, GID: 2,
		Target: "elsewhere", ID: envs.FileID{Device: 3, Inode: 1 << 63},
	}}
	got, err := decode[Walked](must(encoding.Marshal(ToWalked(entry))))
	if err != nil || got.Entry() != entry {
		t.Errorf("got %+v, %v", got.Entry(), err)
	}
}
