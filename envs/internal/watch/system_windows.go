package watch

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/windows"

	"github.com/awf/awf/envs/internal/winfile"
)

// changesUnseen makes every watch poll. A notification needs an open handle on each directory,
// and Windows lets nobody rename a directory while one below it is open.
func changesUnseen(string) bool { return true }

func (s *stamp) addSystem(path string, info fs.FileInfo) {
	s.ctime = info.ModTime().UnixNano()
	details, err := winfile.DetailsAt(path)
	if err != nil {
		return // The file has just gone, or its size and time are all that may be seen.
	}
	s.id = fileID{device: details.Volume, inode: details.Index}
	if details.Changed != 0 {
		s.ctime = details.Changed
	}
}

// absent reports whether err says that a path leads nowhere.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, windows.ERROR_DIRECTORY)
}

// The functions below serve only notifications.

func watchWasGone(error) bool    { return false }
func checkReadable(string) error { return nil }
