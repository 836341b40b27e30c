package tty

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/term"
)

// resizePoll is how often the console's size is read. Windows has no signal for a change.
const resizePoll = 200 * time.Millisecond

// Open opens the console's keyboard, whatever the standard streams are.
func Open() (*os.File, error) { return os.OpenFile("CONIN$", os.O_RDWR, 0) }

func openScreen() (*os.File, error) { return os.OpenFile("CONOUT$", os.O_RDWR, 0) }

// screenOf returns the file that shows what is typed at terminal. The caller calls release.
func screenOf(terminal *os.File) (screen *os.File, release func()) {
	screen, err := openScreen()
	if err != nil {
		return terminal, func() {} // The first write reports that there is no screen.
	}
	restore := EnableSequences()
	return screen, func() {
		restore()
		screen.Close()
	}
}

// EnableSequences makes the console obey control sequences until restore is called.
func EnableSequences() (restore func()) {
	return addScreenMode(windows.ENABLE_PROCESSED_OUTPUT | windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
}

// passNewlines stops the screen from adding a carriage return to each newline, until restore is called.
func passNewlines() (restore func()) { return addScreenMode(windows.DISABLE_NEWLINE_AUTO_RETURN) }

// addScreenMode sets flags of the console's screen, if there is one that knows them.
func addScreenMode(flags uint32) (restore func()) {
	screen, err := openScreen()
	if err != nil {
		return func() {}
	}
	handle := windows.Handle(screen.Fd())
	var usual uint32
	changed := windows.GetConsoleMode(handle, &usual) == nil && usual&flags != flags &&
		windows.SetConsoleMode(handle, usual|flags) == nil
	return func() {
		if changed {
			_ = windows.SetConsoleMode(handle, usual) // It fails only for a console that has gone.
		}
		screen.Close()
	}
}

// NotifyResize sends to c whenever this process's console changes size, until stop is called.
func NotifyResize(c chan<- os.Signal) (stop func()) {
	screen, err := openScreen()
	if err != nil {
		return func() {}
	}
	size := func() [2]int {
		width, height, _ := term.GetSize(int(screen.Fd()))
		return [2]int{width, height}
	}
	known := size()
	stopped := make(chan struct{})
	go func() {
		defer screen.Close()
		for {
			select {
			case <-stopped:
				return
			case <-time.After(resizePoll):
			}
			present := size()
			if present == known {
				continue
			}
			known = present
			select {
			case c <- syscall.Signal(0):
			default:
			}
		}
	}()
	return func() { close(stopped) }
}

func interruptSelf() {
	_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0) // It fails only without a console.
}

// Settings returns nothing, since a console has none of a POSIX terminal's settings.
func Settings(*os.File) string { return "" }
