//go:build unix

package hostkeys

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// lock tries for a while to keep other writers out until f is closed. Going
// without, as some NFS homes demand, risks no more than a repeated line.
func lock(f *os.File) {
	for range 400 {
		if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}
