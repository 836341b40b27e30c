package local

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	renameExchange  = unix.RENAME_EXCHANGE
	renameNoReplace = unix.RENAME_NOREPLACE
)

func renameAt(dir int, from, to string, flag uint) error {
	return unix.Renameat2(dir, from, dir, to, flag)
}

// A lease makes a program that opens a file for writing wait, and shows that one does. The zero value does neither.
type lease struct{ file *os.File }

// takeLease fails with EAGAIN while the file is open for writing.
func takeLease(file *os.File) (lease, error) {
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return lease{}, err
	}
	// With no owner, the kernel sends no SIGIO when the lease is broken.
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETOWN, 0)
	return lease{file: file}, nil
}

func (l lease) isBroken() bool {
	if l.file == nil {
		return false
	}
	kind, err := unix.FcntlInt(l.file.Fd(), unix.F_GETLEASE, 0)
	return err == nil && kind != unix.F_RDLCK
}

func (l lease) release() {
	if l.file != nil {
		_, _ = unix.FcntlInt(l.file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // Closing the file ends it too.
	}
}
