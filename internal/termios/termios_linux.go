package termios

import "golang.org/x/sys/unix"

const (
	getRequest  = unix.TCGETS
	setRequest  = unix.TCSETS
	disabledKey = 0
)

// systemKeys holds the keys that not every system has.
var systemKeys []setting

// speeds holds the codes by which Linux knows the usual speeds.
var speeds = []struct{ baud, code uint32 }{
	{300, unix.B300}, {1200, unix.B1200}, {2400, unix.B2400}, {4800, unix.B4800}, {9600, unix.B9600},
	{19200, unix.B19200}, {38400, unix.B38400}, {57600, unix.B57600}, {115200, unix.B115200},
	{230400, unix.B230400},
}

func speed(state *unix.Termios) uint32 {
	for _, known := range speeds {
		if known.code == state.Cflag&unix.CBAUD {
			return known.baud
		}
	}
	return 0
}

func setSpeed(state *unix.Termios, baud uint32) {
	for _, known := range speeds {
		if known.baud == baud {
			state.Cflag = state.Cflag&^unix.CBAUD | known.code
		}
	}
}
