package local

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/awf/awf/envs/internal/pack"
)

// createUnnamed makes a file in dir that has no name, and vanishes when it is closed.
func createUnnamed(dir *os.File) (*os.File, error) {
	fd, err := unix.Openat(int(dir.Fd()), ".", unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), dir.Name()), nil
}

// linkUnnamed gives a file from createUnnamed the entry's mode and time, and then a name that must be free.
func linkUnnamed(file, dir *os.File, name string, entry pack.Entry) error {
	if err := file.Chmod(entry.Mode & permissionBits); err != nil {
		return err
	}
	modified, err := unix.TimeToTimespec(entry.ModTime)
	if err != nil {
		return err
	}
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, modified}
	if entry.ModTime.IsZero() {
		times[1] = times[0]
	}

	// Linux takes the descriptor itself from versions 5.8 and 6.10 on. The way through /proc is slower.
	fd := int(file.Fd())
	if unix.UtimesNanoAt(fd, "", times, unix.AT_EMPTY_PATH) != nil {
		if err := unix.UtimesNano(descriptorPath(fd), times); err != nil {
			return err
		}
	}
	if unix.Linkat(fd, "", int(dir.Fd()), name, unix.AT_EMPTY_PATH) == nil {
		return nil
	}
	return unix.Linkat(unix.AT_FDCWD, descriptorPath(fd), int(dir.Fd()), name, unix.AT_SYMLINK_FOLLOW)
}

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
