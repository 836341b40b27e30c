package twoway

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func load(t *testing.T, file string) *Store {
	t.Helper()
	store, err := Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func update(t *testing.T, store *Store, changes Ancestor) (content []byte) {
	t.Helper()
	if err := store.Update(changes); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(store.Path())
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func fileWith(t *testing.T, file string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

var format1Records = Ancestor{
	".": {{Kind: Dir, Inode: 2, ModTime: 1700000000000000001}, {Kind: Dir, Inode: 3}},
	"d": {{Kind: Dir, Mode: 0o755, Mount: true}, {Kind: Dir, Mode: 0o775}},
	"d/\xff": {
		{Kind: File, Mode: 0o644, Size: 5, ModTime: 1700000000000000002, Inode: 4, Digest: Digest{1}, Racy: true},
		{Kind: File, Mode: 0o600, Size: 5, ModTime: -1, Inode: 5, Digest: Digest{1}},
	},
	"link": {{Kind: Unknown}, {Kind: Link, Size: 1, ModTime: 6, Inode: 7, Digest: Digest{31: 2}}},
}

func TestFormat1IsRead(t *testing.T) {
	if got := load(t, "testdata/format1/ancestor").Records; !maps.Equal(got, format1Records) {
		t.Errorf("got %v, want %v", got, format1Records)
	}
}

func TestAKillLeavesAllOfAnUpdateOrNone(t *testing.T) {
	file := filepath.Join(t.TempDir(), "ancestor")
	store := load(t, file)
	before := update(t, store, ancestorOf("f=1 g=1"))
	after := update(t, store, Ancestor{"f": {}, "h": ancestorOf("h=1")["h"]})
	if got := load(t, file).Records; !maps.Equal(got, ancestorOf("g=1 h=1")) {
		t.Fatalf("after the update: %v", got)
	}
	for end := len(before); end <= len(after); end += 7 {
		store := load(t, fileWith(t, file, slices.Concat(before, after[len(before):end])))
		update(t, store, ancestorOf("i=1"))
		if got := load(t, file).Records; !maps.Equal(got, ancestorOf("f=1 g=1 i=1")) {
			t.Fatalf("killed after %d bytes: %v", end, got)
		}
	}
}

func TestADamagedAncestorIsEmpty(t *testing.T) {
	file := filepath.Join(t.TempDir(), "ancestor")
	store := load(t, file)
	update(t, store, ancestorOf("f=1"))
	whole := update(t, store, ancestorOf("g=1"))
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 0x41
		for _, content := range [][]byte{whole[:i], flipped} {
			if store := load(t, fileWith(t, file, content)); !store.Damaged || len(store.Records) > 0 {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	file := fileWith(t, filepath.Join(t.TempDir(), "ancestor"), []byte("awf ancestor 2 and more\n"))
	if _, err := Load(file); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestAnUpdateIsSmallAndTheFileStaysBounded(t *testing.T) {
	store := load(t, filepath.Join(t.TempDir(), "ancestor"))
	before := update(t, store, ancestorOf("a=1 b=1 c=1 d=1 e=1 f=1"))
	if grown := len(update(t, store, ancestorOf("f=2"))) - len(before); grown <= 0 || grown > 200 {
		t.Errorf("one change added %d bytes", grown)
	}
	for i := range slack + 10 {
		if err := store.Update(ancestorOf(fmt.Sprint("f=", i))); err != nil {
			t.Fatal(err)
		}
	}
	if size := len(update(t, store, ancestorOf("f=last"))); size > 10*len(before) {
		t.Errorf("the file has grown to %d bytes", size)
	}
	if got := load(t, store.Path()).Records; !maps.Equal(got, ancestorOf("a=1 b=1 c=1 d=1 e=1 f=last")) {
		t.Errorf("got %v", got)
	}
}
