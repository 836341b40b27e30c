//go:build unix

package proc

import "golang.org/x/sys/unix"

// Resize sets the terminal's size. A change sends WINCH to its foreground.
func (p *Pty) Resize(rows, cols uint16) error {
	return control(p.master, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: cols})
	})
}

// TypeEOF types the terminal's EOF character, usually Ctrl-D: twice in the middle
// of a line, where the first only hands over that line.
func (p *Pty) TypeEOF() error {
	var keys []byte
	err := control(p.slave, func(fd int) error {
		modes, err := unix.IoctlGetTermios(fd, getModes)
		if err != nil {
			return err
		}
		keys = []byte{modes.Cc[unix.VEOF]}
		if p.midLine.Swap(false) && modes.Lflag&unix.ICANON != 0 {
			keys = append(keys, keys[0])
		}
		return nil
	})
	if err == nil {
		_, err = p.master.Write(keys)
	}
	return err
}

// foreground returns the process group that has the terminal, or 0.
func (p *Pty) foreground() (group int) {
	_ = control(p.master, func(fd int) (err error) {
		group, err = unix.IoctlGetInt(fd, unix.TIOCGPGRP)
		return err
	})
	return group
}

// eraseWholeCharacters makes the backspace key understand UTF-8.
func eraseWholeCharacters(fd int) error {
	const iutf8 = 0x4000 // x/sys/unix does not name it for FreeBSD
	modes, err := unix.IoctlGetTermios(fd, getModes)
	if err != nil {
		return err
	}
	modes.Iflag |= iutf8
	return unix.IoctlSetTermios(fd, setModes, modes)
}
