package helper

import "golang.org/x/sys/unix"

// widenPipe does nothing to what is no pipe, or where the allowance is used up.
func widenPipe(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, 1<<20) }
