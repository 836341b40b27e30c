package proc

import (
	"errors"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Pty is a pseudo-console, seen from the side of its keyboard and screen. One
// goroutine may Read while others call the rest.
type Pty struct {
	keyboard, screen *os.File
	output           io.Reader     // of screen
	lastKey          atomic.Uint32 // the last byte given to Write, or zero

	mu      sync.Mutex
	console windows.Handle // zero once it is closed
}

// OpenPty returns a terminal for [Spec]. A console has no use for the settings of
// package termios. The caller must close it.
func OpenPty(rows, cols uint16, _ string) (*Pty, error) {
	if kernel32.NewProc("CreatePseudoConsole").Find() != nil {
		return nil, errors.New("this Windows has no pseudo-consoles")
	}
	// A process that was started in a group of its own ignores Ctrl-C, and its children would inherit that.
	_, _, _ = kernel32.NewProc("SetConsoleCtrlHandler").Call(0, 0) // If this fails, only Ctrl-C is lost.

	keyboard, input, err := InputPipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	screen, output, err := OutputPipe()
	if err != nil {
		keyboard.Close()
		return nil, err
	}
	defer output.Close()

	p := &Pty{keyboard: keyboard, screen: screen, output: NewPipeReader(screen)}
	size := consoleSize(rows, cols)
	err = windows.CreatePseudoConsole(size, windows.Handle(input.Fd()), windows.Handle(output.Fd()), 0, &p.console)
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func consoleSize(rows, cols uint16) windows.Coord {
	return windows.Coord{X: int16(min(cols, math.MaxInt16)), Y: int16(min(rows, math.MaxInt16))}
}

// attach makes p the console of a new process.
func (p *Pty) attach(attributes *windows.ProcThreadAttributeListContainer) error {
	// This attribute is the handle itself, where others are the address of a value.
	handle := *(*unsafe.Pointer)(unsafe.Pointer(&p.console))
	return attributes.Update(windows.PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, handle, unsafe.Sizeof(p.console))
}

// Read reads the terminal's output. After [Pty.Drain] it reports EOF once it has caught up.
func (p *Pty) Read(b []byte) (int, error) { return p.output.Read(b) }

// Write types keys. It blocks while the terminal's input is full. It types Enter for LF and
// for CRLF, because a console, unlike a POSIX terminal, ends a line only at CR.
func (p *Pty) Write(keys []byte) (int, error) {
	if len(keys) == 0 {
		return 0, nil
	}
	typed := string(keys)
	if before := p.lastKey.Swap(uint32(keys[len(keys)-1])); before == '\r' {
		typed = strings.TrimPrefix(typed, "\n")
	}
	typed = strings.ReplaceAll(typed, "\r\n", "\r")
	typed = strings.ReplaceAll(typed, "\n", "\r")
	if typed == "" { // The console would take a write of no bytes for the end of its input.
		return len(keys), nil
	}
	if _, err := p.keyboard.WriteString(typed); err != nil {
		return 0, err
	}
	return len(keys), nil
}

// TypeEOF types Ctrl-Z on a line of its own, which is the only place where it ends the input.
func (p *Pty) TypeEOF() error {
	keys := "\x1a\r"
	if last := p.lastKey.Load(); last != 0 && last != '\r' && last != '\n' {
		keys = "\r" + keys
	}
	_, err := p.Write([]byte(keys))
	return err
}

// interrupt types Ctrl-C. That fails only once the command has ended.
func (p *Pty) interrupt() { _, _ = p.keyboard.WriteString("\x03") }

// Resize sets the terminal's size.
func (p *Pty) Resize(rows, cols uint16) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.console == 0 {
		return os.ErrClosed
	}
	return windows.ResizePseudoConsole(p.console, consoleSize(rows, cols))
}

// Announce returns env as it is, because a console has no path.
func (*Pty) Announce(env []string) []string { return env }

// Drain is called once the leader has exited. It makes Read end after the output so far,
// and Write fail. Windows ends the processes that are still attached to the console.
func (p *Pty) Drain() {
	_ = p.keyboard.SetWriteDeadline(time.Unix(1, 0)) // fails only after Close
	p.closeConsole()
}

// Close hangs up, which ends a leader that still runs. It interrupts Read and Write.
func (p *Pty) Close() error {
	err := errors.Join(p.keyboard.Close(), p.screen.Close())
	p.closeConsole()
	return err
}

// closeConsole does not wait, because a console closes only once its last output has been read.
func (p *Pty) closeConsole() {
	p.mu.Lock()
	defer p.mu.Unlock()
	console := p.console
	if console == 0 {
		return
	}
	p.console = 0
	go func() {
		windows.ClosePseudoConsole(console)
		// The pipe does not end if anything else still holds it. This fails only after Close.
		_ = p.screen.SetReadDeadline(time.Now().Add(outputGrace))
	}()
}
