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
	"github.com/awf/awf/envs/internal/hostpath"
	"github.com/awf/awf/envs/internal/partial"
)

const (
	// openNoWait keeps an open from blocking on a FIFO, or taking a terminal as the controlling one.
	openNoWait   = unix.O_NONBLOCK | unix.O_NOCTTY
	openNoFollow = unix.O_NOFOLLOW
	openDirOnly  = unix.O_DIRECTORY

	pathStyle = hostpath.POSIX
	errNotDir = syscall.ENOTDIR
)

// The calls of package os need no help here. See files_windows.go for what these functions stand for.

func openPath(path string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flag, mode)
}
func lstatPath(path string) (fs.FileInfo, error)             { return os.Lstat(path) }
func entryInfo(_ string, e fs.DirEntry) (fs.FileInfo, error) { return e.Info() }
func removePath(path string) error                           { return os.Remove(path) }
func removeIn(tree *os.Root, path string) error              { return tree.Remove(path) }
func renameIn(fsys namespace, from, to string) error         { return fsys.Rename(from, to) }
func modeOf(stat fs.FileInfo) fs.FileMode                    { return stat.Mode() }
func refineError(_ string, err error) error                  { return err }
func checkEntryName(_, _ string) error                       { return nil }
func checkCanSymlink() error                                 { return nil }

// setModTime sets the time of an open file, which is at path in fsys.
func setModTime(_ *os.File, fsys namespace, path string, modified time.Time) error {
	return fsys.Chtimes(path, time.Time{}, modified)
}

func flush(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|openNoWait, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

func seekData(file *os.File, from int64) (int64, error) { return file.Seek(from, unix.SEEK_DATA) }
func seekHole(file *os.File, from int64) (int64, error) { return file.Seek(from, unix.SEEK_HOLE) }

// versionOf describes an open source file, without its sample or its mode. It also
// reports whether the file takes less room than its size, and so may have holes.
func versionOf(file *os.File) (version partial.Version, sparse bool, err error) {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return version, false, err
	}
	version = partial.Version{
		Size:    stat.Size,
		UID:     stat.Uid,
		ModTime: encodableTime(time.Unix(stat.Mtim.Unix())),
		Inode:   stat.Ino,
		Changed: stat.Ctim.Nano(),
	}
	return version, stat.Blocks*512 < stat.Size, nil
}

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

// isOwnAndUnlinked reports whether a file is this user's, and has no other hard link.
func isOwnAndUnlinked(_ *os.File, stat fs.FileInfo) bool {
	sys := stat.Sys().(*syscall.Stat_t)
	return int(sys.Uid) == os.Geteuid() && sys.Nlink == 1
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
