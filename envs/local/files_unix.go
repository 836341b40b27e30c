//go:build unix

package local

import (
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/awf/awf/envs"
)

const (
	// openNoWait keeps an open from blocking on a FIFO, or taking a terminal as the controlling one.
	openNoWait   = unix.O_NONBLOCK | unix.O_NOCTTY
	openNoFollow = unix.O_NOFOLLOW
	openDirOnly  = unix.O_DIRECTORY
)

func owner(stat fs.FileInfo) (uid, gid uint32) {
	sys := stat.Sys().(*syscall.Stat_t)
	return sys.Uid, sys.Gid
}

func fileID(stat fs.FileInfo) envs.FileID {
	sys := stat.Sys().(*syscall.Stat_t)
	return envs.FileID{Device: uint64(sys.Dev), Inode: sys.Ino} //nolint:unconvert // Dev is an int32 on macOS.
}

func hasOtherNames(stat fs.FileInfo) bool {
	return !stat.IsDir() && stat.Sys().(*syscall.Stat_t).Nlink > 1
}

func checkWritable(path string) error   { return unix.Access(path, unix.W_OK) }
func checkExecutable(path string) error { return unix.Access(path, unix.X_OK) }

// canReplaceByRename gives draft the group of the file at path, and reports whether
// renaming it over that file would lose nothing.
func canReplaceByRename(draft *os.File, path string, old fs.FileInfo) bool {
	stat, err := draft.Stat()
	if err != nil {
		return false
	}
	have := stat.Sys().(*syscall.Stat_t)
	want := old.Sys().(*syscall.Stat_t)
	if want.Nlink > 1 || have.Uid != want.Uid || hasOwnAttributes(path) {
		return false
	}
	return have.Gid == want.Gid || draft.Chown(-1, int(want.Gid)) == nil
}

// hasOwnAttributes reports whether a file has an ACL or another extended
// attribute that the system would not give a new file by itself.
func hasOwnAttributes(path string) bool {
	names := make([]byte, 1024)
	n, err := unix.Listxattr(path, names)
	if err != nil {
		return false
	}
	for name := range strings.SplitSeq(string(names[:n]), "\x00") {
		if strings.HasPrefix(name, "user.") || name == "system.posix_acl_access" {
			return true
		}
	}
	return false
}

// setLinkTime sets the time of a link itself, where the system can.
func setLinkTime(dir *os.Root, name string, modified time.Time) {
	parent, err := dir.Open(".")
	if err != nil {
		return
	}
	defer parent.Close()
	if spec, err := unix.TimeToTimespec(modified); err == nil {
		_ = unix.UtimesNanoAt(int(parent.Fd()), name, []unix.Timespec{spec, spec}, unix.AT_SYMLINK_NOFOLLOW)
	}
}
