package twoway

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path"

	"github.com/fxamacker/cbor/v2"

	"github.com/awf/awf/envs/internal/hostpath"
)

const (
	format = 1
	// headerLayout gives the format, and the length and the CRC-32 of the items that count.
	headerLayout = "awf ancestor %d %016x %08x\n"
	headerSize   = len("awf ancestor 1 0123456789abcdef 01234567\n")
	// slack is how many outdated items the file may hold, beyond one for each record.
	slack = 1000
)

// ErrNewerFormat says that a later release has written the ancestor.
var ErrNewerFormat = errors.New("a newer awf has written it")

// item is one change of the ancestor, as it is stored.
type item struct {
	_      struct{} `cbor:",toarray"`
	Path   []byte
	Record Record
}

// Store is an ancestor in a file: a header, and a log of changes to its records. A change is
// appended, and counts once the header has been rewritten, so a kill leaves all of it or none.
type Store struct {
	// Records must be changed only through Update and Forget.
	Records Ancestor
	// Damaged says that the file could not be understood, and so counts as empty.
	Damaged bool

	path string
	// items, size and sum describe the log.
	items int
	size  int64
	sum   uint32
}

// Load reads the ancestor in a file, which need not exist.
func Load(file string) (*Store, error) {
	s := &Store{Records: Ancestor{}, path: file}
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return nil, err
	}

	var found int
	_, err = fmt.Sscanf(string(content[:min(len(content), headerSize)]), headerLayout, &found, &s.size, &s.sum)
	if found > format {
		return nil, &fs.PathError{Op: "read", Path: file, Err: ErrNewerFormat}
	}
	if err != nil || found != format || !s.replay(content) {
		return &Store{Records: Ancestor{}, Damaged: true, path: file}, nil
	}
	return s, nil
}

// replay applies the file's log, and reports whether that is whole.
func (s *Store) replay(content []byte) bool {
	if s.size < 0 || s.size > int64(len(content)-headerSize) {
		return false
	}
	log := content[headerSize:][:s.size]
	if crc32.ChecksumIEEE(log) != s.sum {
		return false
	}
	for len(log) > 0 {
		var next item
		var err error
		log, err = cbor.UnmarshalFirst(log, &next)
		entry := string(next.Path)
		if err != nil || !hostpath.IsLocal(entry) || path.Clean(entry) != entry {
			return false
		}
		s.set(entry, next.Record)
	}
	return true
}

func (s *Store) set(entry string, record Record) {
	s.items++
	if record == (Record{}) {
		delete(s.Records, entry)
		return
	}
	s.Records[entry] = record
}

// Path returns the name of the file.
func (s *Store) Path() string { return s.path }

// Forget drops all records. The file keeps them until the next update.
func (s *Store) Forget() { *s = Store{Records: Ancestor{}, path: s.path} }

// Update stores changes, in which a zero record removes one. The caller must hold the pair's
// lock. After an error the store must be loaded again.
func (s *Store) Update(changes Ancestor) error {
	changes = maps.Clone(changes)
	maps.DeleteFunc(changes, func(entry string, record Record) bool { return record == s.Records[entry] })
	if len(changes) == 0 {
		return nil
	}
	for entry, record := range changes {
		s.set(entry, record)
	}
	if s.size == 0 || s.items > 2*len(s.Records)+slack {
		return s.rewrite()
	}
	err := s.extend(changes)
	if errors.Is(err, fs.ErrNotExist) {
		return s.rewrite()
	}
	return err
}

// extend adds changes to the log.
func (s *Store) extend(changes Ancestor) error {
	log, err := encode(changes)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(s.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.WriteAt(log, int64(headerSize)+s.size); err != nil {
		return err
	}
	s.size += int64(len(log))
	s.sum = crc32.Update(s.sum, crc32.IEEETable, log)
	if _, err := file.WriteAt(s.header(), 0); err != nil {
		return err
	}
	return file.Close()
}

// rewrite replaces the file with one that has an item for each record.
func (s *Store) rewrite() error {
	log, err := encode(s.Records)
	if err != nil {
		return err
	}
	s.items = len(s.Records)
	s.size = int64(len(log))
	s.sum = crc32.ChecksumIEEE(log)

	draft := s.path + ".new"
	if err := os.WriteFile(draft, append(s.header(), log...), 0o600); err != nil {
		os.Remove(draft)
		return err
	}
	return os.Rename(draft, s.path)
}

func (s *Store) header() []byte { return fmt.Appendf(nil, headerLayout, format, s.size, s.sum) }

func encode(records Ancestor) ([]byte, error) {
	var log bytes.Buffer
	encoder := cbor.NewEncoder(&log)
	for entry, record := range records {
		if err := encoder.Encode(item{Path: []byte(entry), Record: record}); err != nil {
			return nil, err
		}
	}
	return log.Bytes(), nil
}
