//go:build unix

package tty

import (
	"os"

	"github.com/awf/awf/internal/termios"
)

// Settings returns a terminal's settings, such as its erase key, for a command's terminal on
// any machine. It must be called before the terminal is made raw. Any other file has none.
func Settings(file *os.File) string {
	raw, err := file.SyscallConn()
	if err != nil {
		return ""
	}
	var settings string
	_ = raw.Control(func(fd uintptr) { settings, _ = termios.Read(int(fd)) })
	return settings
}
