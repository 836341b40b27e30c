package watch

import (
	"errors"
	"io/fs"
	"syscall"

	"golang.org/x/sys/windows"
)

// changesUnseen makes every watch poll. A notification needs an open handle on each directory,
// and Windows lets nobody rename a directory while one below it is open.
func changesUnseen(string) bool { return true }

// addSystem lets the time of creation stand for a file's number, for which each poll would have to open every file.
func (s *stamp) addSystem(info fs.FileInfo) {
	created := info.Sys().(*syscall.Win32FileAttributeData).CreationTime
	s.id = fileID{inode: uint64(created.Nanoseconds())}
	s.ctime = s.modified
}

// absent reports whether err says that a path leads nowhere.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, windows.ERROR_DIRECTORY)
}

// The functions below serve only notifications.

func watchWasGone(error) bool    { return false }
func checkReadable(string) error { return nil }
