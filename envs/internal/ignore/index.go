package ignore

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// MaxIndexSize bounds the size of git's index, and that of the paths in it, which may be compressed.
const MaxIndexSize = 256 << 20

// These describe the format of the index, which gitformat-index(5) defines.
const (
	indexHeaderSize = 12
	entryStatSize   = 40 // the times, the mode and the like, before an entry's hash
	entryModeOffset = 24
	modeSubmodule   = 0o160000
	modeSparseDir   = 0o040000
	flagExtended    = 0x4000
	flagsPathLength = 0x0fff
)

var (
	errDamagedIndex = errors.New("it is damaged")
	// ErrIndexTooLarge is the error for an index past [MaxIndexSize].
	ErrIndexTooLarge = fmt.Errorf("it holds more than %d MiB", MaxIndexSize>>20)
)

// An index holds what a repository tracks, sorted by path.
type index []indexEntry

type indexEntry struct {
	path string
	mode uint32
}

// from returns the entries whose paths do not sort before file.
func (x index) from(file string) index {
	i, _ := slices.BinarySearchFunc(x, file, func(e indexEntry, file string) int {
		return strings.Compare(e.path, file)
	})
	return x[i:]
}

// tracks reports whether the index has this file. The only directories that it has are submodules.
func (x index) tracks(file string, isDir bool) bool {
	rest := x.from(file)
	return len(rest) > 0 && rest[0].path == file && isDir == (rest[0].mode == modeSubmodule)
}

// below returns the entries in dir, at any depth. The top of the repository is "".
func (x index) below(dir string) index {
	if dir == "" {
		return x
	}
	rest := x.from(dir + "/")
	return rest[:len(rest)-len(rest.from(dir+"0"))] // "0" is the byte after "/".
}

// readIndex reads the index of a git directory. A new repository has none.
func readIndex(gitDir string, read func(absPath string) ([]byte, error)) (index, error) {
	content, err := read(path.Join(gitDir, "index"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	file, err := parseIndex(content)
	if err != nil {
		return nil, err
	}
	entries := file.entries
	if file.shared != "" {
		shared, err := file.sharedEntries(gitDir, read)
		if err != nil {
			return nil, err
		}
		entries = append(shared, entries...)
	}

	// An entry with no path only updates a shared one. A sparse directory is not checked out.
	entries = slices.DeleteFunc(entries, func(e indexEntry) bool { return e.path == "" || e.mode == modeSparseDir })
	slices.SortFunc(entries, func(a, b indexEntry) int { return strings.Compare(a.path, b.path) })
	return entries, nil
}

// An indexFile is the content of one file. That of a split index only amends a shared file.
type indexFile struct {
	entries index
	// shared is the hash that names the shared file, and deleted a bitmap of its entries that no longer count.
	shared  string
	deleted []byte
}

func (f indexFile) sharedEntries(gitDir string, read func(absPath string) ([]byte, error)) (index, error) {
	content, err := read(path.Join(gitDir, "sharedindex."+f.shared))
	if err != nil {
		return nil, err
	}
	shared, err := parseIndex(content)
	if err != nil {
		return nil, err
	}
	return withoutMarked(shared.entries, f.deleted)
}

// withoutMarked drops the entries whose bits are set in a bitmap, which has the EWAH compression.
func withoutMarked(entries index, bitmap []byte) (index, error) {
	if len(bitmap) == 0 {
		return entries, nil
	}
	in := cursor{rest: bitmap}
	in.take(4) // the number of bits
	words := cursor{rest: in.take(8 * in.number(4))}

	var kept index
	pass := func(count uint64, marked bool) {
		count = min(count, uint64(len(entries)))
		if !marked {
			kept = append(kept, entries[:count]...)
		}
		entries = entries[count:]
	}
	for len(words.rest) > 0 {
		// A word gives a bit, how many words are full of it, and how many plain words follow.
		header := words.number(8)
		pass(64*uint64(uint32(header>>1)), header&1 == 1)
		for word := range slices.Chunk(words.take(8*(header>>33)), 8) {
			for bit := range 64 {
				pass(1, binary.BigEndian.Uint64(word)>>bit&1 == 1)
			}
		}
	}
	if in.failed || words.failed {
		return nil, errDamagedIndex
	}
	return append(kept, entries...), nil
}

// parseIndex reads versions 2 to 4. A file does not say whether its hashes are SHA-1 or
// SHA-256, but its lengths add up only with the right one.
func parseIndex(content []byte) (indexFile, error) {
	if len(content) > MaxIndexSize {
		return indexFile{}, ErrIndexTooLarge
	}
	file, err := parseIndexWith(content, 20)
	if err == errDamagedIndex {
		return parseIndexWith(content, 32)
	}
	return file, err
}

func parseIndexWith(content []byte, hashSize int) (indexFile, error) {
	if len(content) < indexHeaderSize+hashSize || !bytes.HasPrefix(content, []byte("DIRC")) {
		return indexFile{}, errDamagedIndex
	}
	in := cursor{rest: content[4 : len(content)-hashSize]}
	version := in.number(4)
	if version < 2 || version > 4 {
		return indexFile{}, fmt.Errorf("it has version %d, and only 2 to 4 are known", version)
	}

	var file indexFile
	var entry indexEntry
	pathBytes := 0
	for range in.number(4) {
		entry = in.entry(version, hashSize, entry.path)
		if in.failed {
			return indexFile{}, errDamagedIndex
		}
		pathBytes += len(entry.path)
		if pathBytes > MaxIndexSize {
			return indexFile{}, ErrIndexTooLarge
		}
		file.entries = append(file.entries, entry)
	}

	for len(in.rest) > 0 {
		name := string(in.take(4))
		extension := in.take(in.number(4))
		if name != "link" || len(extension) < hashSize {
			continue
		}
		hash := extension[:hashSize]
		if !bytes.Equal(hash, make([]byte, hashSize)) {
			file.shared, file.deleted = hex.EncodeToString(hash), extension[hashSize:]
		}
	}
	if in.failed {
		return indexFile{}, errDamagedIndex
	}
	return file, nil
}

// A cursor reads binary data. Once it has failed, it has nothing left.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) fail() { c.rest, c.failed = nil, true }

func (c *cursor) take(size uint64) []byte {
	if size > uint64(len(c.rest)) {
		c.fail()
		return nil
	}
	taken := c.rest[:size]
	c.rest = c.rest[size:]
	return taken
}

// number reads a big-endian number of size bytes.
func (c *cursor) number(size uint64) uint64 {
	var n uint64
	for _, b := range c.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

// varint reads a number in git's encoding, in which each further byte also adds one.
func (c *cursor) varint() uint64 {
	b := c.number(1)
	n := b & 0x7f
	for b&0x80 != 0 {
		b = c.number(1)
		n = (n+1)<<7 | b&0x7f
	}
	return n
}

// text reads up to a NUL, and drops that.
func (c *cursor) text() string {
	text, rest, found := bytes.Cut(c.rest, []byte{0})
	if !found {
		c.fail()
		return ""
	}
	c.rest = rest
	return string(text)
}

// entry reads one entry. Version 4 gives its path as a change to the previous one.
func (c *cursor) entry(version uint64, hashSize int, previous string) indexEntry {
	start := len(c.rest)
	c.take(entryModeOffset)
	entry := indexEntry{mode: uint32(c.number(4))}
	c.take(uint64(entryStatSize - entryModeOffset - 4 + hashSize))
	flags := c.number(2)
	if flags&flagExtended != 0 {
		c.take(2)
	}

	if version == 4 {
		dropped := min(c.varint(), uint64(len(previous)))
		entry.path = previous[:len(previous)-int(dropped)] + c.text()
	} else {
		entry.path = c.text()
		size := start - len(c.rest)
		c.take(uint64((8 - size%8) % 8))
	}
	if flags&flagsPathLength != uint64(min(len(entry.path), flagsPathLength)) {
		c.fail()
	}
	return entry
}
