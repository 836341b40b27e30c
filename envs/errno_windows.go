package envs

import (
	"errors"
	"syscall"

	"golang.org/x/sys/windows"
)

// errnoKind knows the errors of Windows, and those that package syscall invents for it. ENOTDIR
// is not among them: it has the number of a path that was not found.
func errnoKind(err error) (ErrorKind, bool) {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case windows.ERROR_INVALID_DRIVE, windows.ERROR_NOT_READY, windows.ERROR_DELETE_PENDING:
		return ErrNotFound, true
	case windows.ERROR_DIRECTORY:
		return ErrNotDirectory, true
	case syscall.EISDIR:
		return ErrIsDirectory, true
	case windows.ERROR_DIR_NOT_EMPTY:
		return ErrNotEmpty, true
	case windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, windows.ERROR_DISK_QUOTA_EXCEEDED:
		return ErrNoSpace, true
	case windows.ERROR_WRITE_PROTECT, windows.ERROR_SHARING_VIOLATION, windows.ERROR_LOCK_VIOLATION,
		windows.ERROR_PRIVILEGE_NOT_HELD, windows.WSAEACCES:
		return ErrPermissionDenied, true
	case syscall.EINVAL, syscall.ELOOP, windows.ERROR_INVALID_NAME, windows.ERROR_BAD_PATHNAME,
		windows.ERROR_INVALID_PARAMETER, windows.ERROR_NEGATIVE_SEEK, windows.ERROR_FILENAME_EXCED_RANGE,
		windows.ERROR_CANT_RESOLVE_FILENAME, windows.WSAEINVAL:
		return ErrInvalid, true
	case syscall.E2BIG, windows.ERROR_FILE_TOO_LARGE:
		return ErrTooLarge, true
	case windows.ERROR_NOT_SAME_DEVICE:
		return ErrUnsupported, true
	case windows.WSAEADDRINUSE:
		return ErrExists, true
	case syscall.ETIMEDOUT, windows.WSAETIMEDOUT:
		return ErrTimeout, true
	}
	return "", false
}
