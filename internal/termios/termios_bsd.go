//go:build darwin || freebsd

package termios

import "golang.org/x/sys/unix"

const (
	getRequest  = unix.TIOCGETA
	setRequest  = unix.TIOCSETA
	disabledKey = 0xff
)

// systemKeys holds the keys that not every system has.
var systemKeys = []setting{{"dsusp", unix.VDSUSP}, {"status", unix.VSTATUS}}

func speed(state *unix.Termios) uint32 { return uint32(state.Ospeed) }

func setSpeed(state *unix.Termios, baud uint32) {
	assign(&state.Ispeed, baud)
	assign(&state.Ospeed, baud)
}

// assign sets a field whose width differs between systems.
func assign[Field uint32 | uint64](field *Field, value uint32) { *field = Field(value) }
