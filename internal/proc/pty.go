//go:build unix

package proc

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// drainLimit is more than any kernel buffers for a terminal. It bounds the reading
// after Drain, which a background process that keeps writing would make endless.
const drainLimit = 256 << 10

// Pty is a pseudo-terminal, seen from the side of its keyboard and screen. One
// goroutine may Read while others call the rest.
type Pty struct {
	master *os.File
	// slave stays open until Drain, so that a command that has redirected all its
	// streams keeps its terminal, and can return to it through /dev/tty.
	slave *os.File

	midLine atomic.Bool // the last key typed ended no line
	drained int         // the bytes read since Drain
}

// OpenPty returns a terminal for [Spec], with settings as package termios has them.
// The caller must close it.
func OpenPty(rows, cols uint16, settings string) (*Pty, error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer blocking.Close()
	p := &Pty{slave: slave}
	p.master, err = interruptible(blocking)
	if err == nil {
		err = errors.Join(p.Resize(rows, cols), p.configure(settings))
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// interruptible returns a copy of file that Go's poller serves. Package pty leaves
// the master blocking, where neither Close nor a deadline ends a Read.
func interruptible(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// Read reads the terminal's output. After [Pty.Drain] it reports EOF as soon as it
// has caught up. Reading on yields what the processes left behind write, and EOF
// again when the last of them has let go.
func (p *Pty) Read(b []byte) (int, error) {
	n, err := p.master.Read(b)
	switch {
	case errors.Is(err, unix.EIO): // Linux's way to say that no process has it open
		return 0, io.EOF
	case errors.Is(err, os.ErrDeadlineExceeded):
		return p.readPending(b)
	}
	return n, err
}

// readPending reads without waiting. FIONREAD cannot say beforehand how much there
// is: on a terminal it counts only the first of the kernel's buffers.
func (p *Pty) readPending(b []byte) (n int, err error) {
	err = control(p.master, func(fd int) error {
		return ignoringEINTR(func() (err error) {
			n, err = unix.Read(fd, b[:min(len(b), drainLimit-p.drained)])
			return err
		})
	})
	if err != nil || n == 0 {
		_ = p.master.SetReadDeadline(time.Time{}) // fails only after Close
		return 0, io.EOF
	}
	p.drained += n
	return n, nil
}

// Drain is called once the leader has exited. It makes Read end after the output
// so far, even if other processes still hold the terminal, and Write fail.
func (p *Pty) Drain() {
	_ = p.master.SetDeadline(time.Unix(1, 0)) // fails only after Close
	p.slave.Close()
}

// Write types keys. It blocks while the terminal's input is full.
func (p *Pty) Write(keys []byte) (int, error) {
	n, err := p.master.Write(keys)
	if n > 0 {
		p.midLine.Store(keys[n-1] != '\n' && keys[n-1] != '\r')
	}
	return n, err
}

// Close hangs up: a leader that still runs gets HUP. It interrupts Read and Write.
func (p *Pty) Close() error {
	p.slave.Close()
	return p.master.Close()
}

// control calls do with file's descriptor. Fd would put it in blocking mode.
func control(file *os.File, do func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if raw.Control(func(fd uintptr) { err = do(int(fd)) }) != nil {
		return os.ErrClosed
	}
	return err
}
