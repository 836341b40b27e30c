//go:build darwin || freebsd

package watch

import (
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctimespec.Nano() }

// changesUnseen reports whether dir can change without this kernel's knowledge.
func changesUnseen(dir string) bool {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return false
	}
	return fs.Flags&unix.MNT_LOCAL == 0 || strings.Contains(unix.ByteSliceToString(fs.Fstypename[:]), "fuse")
}
