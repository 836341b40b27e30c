//go:build unix

package helper

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// stdio is standard input and output as a stream whose Close interrupts Read and
// Write, which os.Stdin and os.Stdout, being blocking, do not.
type stdio struct {
	in, out *descriptor
}

// openStdio leaves the two descriptors open, and the caller's to close.
func openStdio(inFD, outFD int) (*stdio, error) {
	in, err := borrow(inFD, "stdin")
	if err != nil {
		return nil, err
	}
	out, err := borrow(outFD, "stdout")
	if err != nil {
		_ = in.file.Close()
		in.restore()
		return nil, err
	}
	return &stdio{in: in, out: out}, nil
}

func (s *stdio) Read(p []byte) (int, error) {
	n, err := s.in.file.Read(p)
	s.in.widenFor(n)
	return n, err
}

func (s *stdio) Write(p []byte) (int, error) {
	s.out.widenFor(len(p))
	return s.out.file.Write(p)
}

func (s *stdio) Close() error {
	// The two may be one socket, so neither blocks again until both are closed.
	err := errors.Join(s.in.file.Close(), s.out.file.Close())
	s.out.restore()
	s.in.restore()
	return err
}

// descriptor is a non-blocking duplicate of an inherited file descriptor.
type descriptor struct {
	file        *os.File
	original    int
	wasBlocking bool
	widened     bool
}

// widenFor widens a pipe at the first sign of bulk data, which spares sshd from queueing
// it. It is not done sooner, since all of a user's pipes share one allowance.
func (d *descriptor) widenFor(bytes int) {
	if bytes >= 64<<10 && !d.widened {
		d.widened = true
		widenPipe(d.original)
	}
}

func borrow(fd int, name string) (*descriptor, error) {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	dup, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err := unix.SetNonblock(dup, true); err != nil {
		_ = unix.Close(dup)
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &descriptor{
		file:        os.NewFile(uintptr(dup), name),
		original:    fd,
		wasBlocking: flags&unix.O_NONBLOCK == 0,
	}, nil
}

// restore undoes the change of mode, which whoever started the worker shares.
func (d *descriptor) restore() {
	if d.wasBlocking {
		_ = unix.SetNonblock(d.original, false)
	}
}
