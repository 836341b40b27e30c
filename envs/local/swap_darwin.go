package local

import "golang.org/x/sys/unix"

const (
	renameExchange  = unix.RENAME_SWAP
	renameNoReplace = unix.RENAME_EXCL
)

func renameAt(dir int, from, to string, flag uint) error {
	return unix.RenameatxNp(dir, from, dir, to, uint32(flag))
}
