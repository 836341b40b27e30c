//go:build unix

package watch

import (
	"errors"
	"io/fs"
	"syscall"
)

func (s *stamp) addSystem(info fs.FileInfo) {
	stat := info.Sys().(*syscall.Stat_t)
	s.id = fileID{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // Dev's type varies.
	s.uid, s.gid = stat.Uid, stat.Gid
	s.ctime = changeTime(stat)
}

// absent reports whether err says that a path leads nowhere.
func absent(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR)
}

// watchWasGone reports whether err is fsnotify's failure to remove the watch of
// a directory that was moved and then deleted. No notification is lost by it.
func watchWasGone(err error) bool { return errors.Is(err, syscall.EINVAL) }

// checkReadable returns an error unless what path leads to can be opened for reading.
func checkReadable(path string) error { return syscall.Access(path, 0o4) }
