//go:build unix

package envs

import (
	"errors"
	"syscall"
)

func errnoKind(err error) (ErrorKind, bool) {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.ENOTDIR:
		return ErrNotDirectory, true
	case syscall.EISDIR:
		return ErrIsDirectory, true
	case syscall.ENOTEMPTY:
		return ErrNotEmpty, true
	case syscall.ENOSPC, syscall.EDQUOT:
		return ErrNoSpace, true
	case syscall.EROFS:
		return ErrPermissionDenied, true
	case syscall.EINVAL, syscall.ELOOP, syscall.ENAMETOOLONG:
		return ErrInvalid, true
	case syscall.EFBIG, syscall.E2BIG:
		return ErrTooLarge, true
	case syscall.EXDEV:
		return ErrUnsupported, true
	case syscall.EADDRINUSE:
		return ErrExists, true
	case syscall.ETIMEDOUT:
		return ErrTimeout, true
	}
	return "", false
}
