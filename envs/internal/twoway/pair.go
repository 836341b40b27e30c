package twoway

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/awf/awf/internal/disk"
)

// ErrBusy says that another sync holds the pair's lock.
var ErrBusy = errors.New("another two-way sync of these directories is running")

// PairFile returns the file in dir for the ancestor of two places, whichever is named first.
// In that file, the place whose name sorts first is side 0.
func PairFile(dir string, names [2]string) string {
	sum := sha256.Sum256([]byte(min(names[0], names[1]) + "\x00" + max(names[0], names[1])))
	return filepath.Join(dir, fmt.Sprintf("%x", sum[:16]))
}

// latestSuffix ends the name of the file that says which of a pair's ancestors was used last.
const latestSuffix = ".latest"

// IsOutdated reports whether another store has been marked as the latest of a pair.
func (s *Store) IsOutdated(pair string) (bool, error) {
	latest, err := os.ReadFile(pair + latestSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return string(latest) != filepath.Base(s.path), err
}

// MarkLatest makes the other stores of a pair outdated.
func (s *Store) MarkLatest(pair string) error {
	if latest, _ := os.ReadFile(pair + latestSuffix); string(latest) == filepath.Base(s.path) {
		return nil // A kill during a needless write would make this one outdated too.
	}
	return os.WriteFile(pair+latestSuffix, []byte(filepath.Base(s.path)), 0o600)
}

// Lock takes the lock that goes with an ancestor's file. Closing the result releases it.
func Lock(file string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	lock, err := disk.OpenLockFile(file + ".lock")
	if err != nil {
		return nil, err
	}
	locked, err := disk.TryLock(lock)
	if locked {
		return lock, nil
	}
	lock.Close()
	if err != nil {
		return nil, err
	}
	return nil, ErrBusy
}
