package helper

import "golang.org/x/sys/unix"

// widenPipe enlarges a pipe's buffer. It does nothing if fd is not a pipe, or if the
// user's allowance for pipe buffers is used up.
func widenPipe(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, 1<<20) }
