package install

import (
	"os"
	"syscall"
	"time"
)

// workerSuffix matches what follows the build in the name of a worker.
const workerSuffix = "-*.exe"

// verify can only tell that a worker is there, because its name holds no CRC.
func verify(path string) error {
	_, err := os.Stat(path)
	return err
}

// Hold has nothing to do, because Windows does not remove a program that is running.
func Hold(string) (release func()) { return func() {} }

// removeUnlessHeld removes the worker at path, unless it is running.
func removeUnlessHeld(path string) { _ = os.Remove(path) }

// idleFor returns the time since the worker at path last passed [Check].
func idleFor(path string) time.Duration {
	stat, err := os.Stat(path)
	if err != nil {
		return 0
	}
	accessed := stat.Sys().(*syscall.Win32FileAttributeData).LastAccessTime
	return time.Since(time.Unix(0, accessed.Nanoseconds()))
}
