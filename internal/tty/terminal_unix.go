//go:build unix

package tty

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"

	"github.com/awf/awf/internal/termios"
)

// Open opens the controlling terminal, whatever the standard streams are.
func Open() (*os.File, error) { return os.OpenFile("/dev/tty", os.O_RDWR, 0) }

// screenOf returns the file that shows what is typed at terminal. The caller calls release.
func screenOf(terminal *os.File) (screen *os.File, release func()) { return terminal, func() {} }

// EnableSequences makes the terminal obey control sequences until restore is called. A POSIX
// terminal always does.
func EnableSequences() (restore func()) { return func() {} }

// passNewlines stops the screen from adding a carriage return to each newline, until restore
// is called. A raw POSIX terminal adds none.
func passNewlines() (restore func()) { return func() {} }

// NotifyResize sends to c whenever this process's terminal changes size, until stop is called.
func NotifyResize(c chan<- os.Signal) (stop func()) {
	signal.Notify(c, unix.SIGWINCH)
	return func() { signal.Stop(c) }
}

func interruptSelf() {
	_ = unix.Kill(os.Getpid(), unix.SIGINT) // cannot fail for oneself
}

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
