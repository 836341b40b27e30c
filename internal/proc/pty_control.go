//go:build unix

package proc

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/awf/awf/internal/termios"
)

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
		modes, err := termios.Get(fd)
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

// configure applies settings. Unless they say otherwise, the erase key understands UTF-8.
func (p *Pty) configure(settings string) error {
	return control(p.slave, func(fd int) error { return termios.Apply(fd, "iutf8=1 "+settings) })
}

// Announce returns a command's variables with the terminal's path in SSH_TTY, if they are those
// of an SSH session that has no terminal of its own. A nil Pty changes nothing.
func (p *Pty) Announce(env []string) []string {
	isSet := func(name string) bool {
		return slices.ContainsFunc(env, func(entry string) bool {
			value, found := strings.CutPrefix(entry, name+"=")
			return found && value != ""
		})
	}
	if p == nil || !isSet("SSH_CONNECTION") || isSet("SSH_TTY") {
		return env
	}
	return append(slices.Clip(env), "SSH_TTY="+p.slave.Name())
}
