//go:build darwin || freebsd

package local

import (
	"io/fs"
	"syscall"
	"time"
)

// createdAt returns when the file that stat describes was made, or the zero time if that is not kept.
func createdAt(_ string, stat fs.FileInfo) time.Time {
	born := stat.Sys().(*syscall.Stat_t).Birthtimespec
	if born.Sec <= 0 {
		return time.Time{}
	}
	return encodableTime(time.Unix(born.Unix()))
}
