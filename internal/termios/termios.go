//go:build unix

package termios

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// noKey stands for a key that is turned off, whatever the system's own value for that is.
	noKey     = 255
	speedName = "speed"
)

// setting is the name of a flag and its bit, or the name of a key and its index.
type setting struct {
	name  string
	value uint32
}

var (
	keys = []setting{
		{"intr", unix.VINTR}, {"quit", unix.VQUIT}, {"erase", unix.VERASE}, {"kill", unix.VKILL},
		{"eof", unix.VEOF}, {"eol", unix.VEOL}, {"eol2", unix.VEOL2}, {"start", unix.VSTART},
		{"stop", unix.VSTOP}, {"susp", unix.VSUSP}, {"rprnt", unix.VREPRINT}, {"werase", unix.VWERASE},
		{"lnext", unix.VLNEXT}, {"discard", unix.VDISCARD},
	}
	inputFlags = []setting{
		{"ignpar", unix.IGNPAR}, {"parmrk", unix.PARMRK}, {"inpck", unix.INPCK}, {"istrip", unix.ISTRIP},
		{"inlcr", unix.INLCR}, {"igncr", unix.IGNCR}, {"icrnl", unix.ICRNL}, {"ixon", unix.IXON},
		{"ixany", unix.IXANY}, {"ixoff", unix.IXOFF}, {"imaxbel", unix.IMAXBEL},
		{"iutf8", 0x4000}, // x/sys/unix does not name it for FreeBSD
	}
	localFlags = []setting{
		{"isig", unix.ISIG}, {"icanon", unix.ICANON}, {"echo", unix.ECHO}, {"echoe", unix.ECHOE},
		{"echok", unix.ECHOK}, {"echonl", unix.ECHONL}, {"noflsh", unix.NOFLSH}, {"tostop", unix.TOSTOP},
		{"iexten", unix.IEXTEN}, {"echoctl", unix.ECHOCTL}, {"echoke", unix.ECHOKE},
	}
	outputFlags = []setting{
		{"opost", unix.OPOST}, {"onlcr", unix.ONLCR}, {"ocrnl", unix.OCRNL}, {"onocr", unix.ONOCR},
		{"onlret", unix.ONLRET},
	}
)

// Get returns a terminal's state in the system's own form.
func Get(fd int) (*unix.Termios, error) { return unix.IoctlGetTermios(fd, getRequest) }

// Read returns a terminal's settings.
func Read(fd int) (string, error) {
	state, err := Get(fd)
	if err != nil {
		return "", err
	}

	values := map[string]uint32{speedName: speed(state)}
	for _, key := range slices.Concat(keys, systemKeys) {
		values[key.name] = uint32(state.Cc[key.value])
		if state.Cc[key.value] == disabledKey {
			values[key.name] = noKey
		}
	}
	readFlags(values, inputFlags, state.Iflag)
	readFlags(values, localFlags, state.Lflag)
	readFlags(values, outputFlags, state.Oflag)

	var words []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		words = append(words, fmt.Sprintf("%s=%d", name, values[name]))
	}
	return strings.Join(words, " "), nil
}

// Apply changes a terminal's settings. It skips the names that this system lacks.
func Apply(fd int, settings string) error {
	values, err := parse(settings)
	if err != nil {
		return err
	}
	state, err := Get(fd)
	if err != nil {
		return err
	}

	for _, key := range slices.Concat(keys, systemKeys) {
		value, given := values[key.name]
		if !given {
			continue
		}
		if value >= noKey {
			value = disabledKey
		}
		state.Cc[key.value] = byte(value)
	}
	applyFlags(values, inputFlags, &state.Iflag)
	applyFlags(values, localFlags, &state.Lflag)
	applyFlags(values, outputFlags, &state.Oflag)
	if values[speedName] > 0 { // A speed of zero would hang up.
		setSpeed(state, values[speedName])
	}
	return unix.IoctlSetTermios(fd, setRequest, state)
}

func readFlags[Bits uint32 | uint64](values map[string]uint32, flags []setting, bits Bits) {
	for _, flag := range flags {
		values[flag.name] = min(uint32(bits)&flag.value, 1)
	}
}

func applyFlags[Bits uint32 | uint64](values map[string]uint32, flags []setting, bits *Bits) {
	for _, flag := range flags {
		value, given := values[flag.name]
		if !given {
			continue
		}
		*bits &^= Bits(flag.value)
		if value != 0 {
			*bits |= Bits(flag.value)
		}
	}
}
