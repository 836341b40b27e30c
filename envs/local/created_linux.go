package local

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// createdAt returns when the file that stat describes was made, or the zero time if that is not kept.
func createdAt(path string, stat fs.FileInfo) time.Time {
	flags := 0
	if stat.Mode().Type() == fs.ModeSymlink {
		flags = unix.AT_SYMLINK_NOFOLLOW
	}
	var found unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, flags, unix.STATX_BTIME, &found)
	if err != nil || found.Mask&unix.STATX_BTIME == 0 {
		return time.Time{}
	}
	return encodableTime(time.Unix(found.Btime.Sec, int64(found.Btime.Nsec)))
}
