//go:build unix

package local

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// pendingBytes returns how much a pipe holds.
func pendingBytes(pipe *os.File) (n int64) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) {
		count, _ := unix.IoctlGetInt(int(fd), fionread())
		n = int64(count)
	})
	return n
}

// fionread is the FIONREAD request, which x/sys/unix does not name.
func fionread() uint {
	if runtime.GOOS == "linux" {
		return 0x541b
	}
	return 0x4004667f
}
