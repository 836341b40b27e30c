//go:build unix

package testenv

import (
	"log"
	"os"
	"syscall"
)

func openStdio() stdio {
	return stdio{in: interruptible(syscall.Stdin), out: interruptible(syscall.Stdout)}
}

// interruptible returns a file for the descriptor whose Close ends a Read or a Write.
func interruptible(fd int) *os.File {
	if err := syscall.SetNonblock(fd, true); err != nil {
		log.Fatal(err)
	}
	return os.NewFile(uintptr(fd), "stdio")
}
