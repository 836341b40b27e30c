package tty

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	esc = 0x1b
	csi = "\x1b["
	// maxParameters bounds what is kept of a control sequence.
	maxParameters = 64
)

// privateDefaults holds the DEC private modes that spoil a shell's prompt when a
// program leaves them changed, and the state in which a shell expects them.
var privateDefaults = map[int]bool{
	1:    false, // application cursor keys
	5:    false, // reverse video
	6:    false, // origin mode
	7:    true,  // wrapping
	25:   true,  // the cursor shows
	66:   false, // application keypad
	1004: false, // reports of focus
	2004: false, // bracketed paste
	2026: false, // synchronized output
	2031: false, // reports of the colour scheme
	2048: false, // reports of the size

	// The alternate screen.
	47: false, 1047: false, 1049: false,
	// Mouse reports, and their encodings.
	9: false, 1000: false, 1001: false, 1002: false, 1003: false,
	1005: false, 1006: false, 1015: false, 1016: false,
}

type parserState int

const (
	inText    parserState = iota
	inEscape              // after ESC
	inCharset             // after ESC (
	inControl             // after ESC [
	inString              // in a string such as a title, which BEL or ESC ends
)

// Modes follows the output that is sent to a terminal, to learn which modes it
// leaves changed. Resetting all of them blindly would do harm: leaving the
// alternate screen moves the cursor even if it was never entered.
type Modes struct {
	state      parserState
	parameters []byte
	// changed holds the sequences that would each reset one mode.
	changed map[string]bool
	// pushedKeyboards is the depth of the stack of kitty's keyboard protocol.
	pushedKeyboards int
}

// Write takes the next piece of output. It never fails.
func (m *Modes) Write(output []byte) (int, error) {
	for _, b := range output {
		if m.state != inText || b == esc {
			m.state = m.next(b)
		}
	}
	return len(output), nil
}

// Reset returns the sequences that put back what the output has changed.
func (m *Modes) Reset() string {
	var reset strings.Builder
	if m.state != inText {
		reset.WriteString("\x1b\\") // ends a sequence that was cut short
	}
	if m.pushedKeyboards > 0 { // first, since each screen has a stack of its own
		fmt.Fprintf(&reset, "%s<%du", csi, m.pushedKeyboards)
	}
	// Sorting puts resetMargins, which saves the cursor, before the change of screen.
	reset.WriteString(strings.Join(slices.Sorted(maps.Keys(m.changed)), ""))
	return reset.String()
}

// next takes one byte of an escape sequence, and returns the state after it.
func (m *Modes) next(b byte) parserState {
	const bell, cancel, substitute = 0x07, 0x18, 0x1a
	switch {
	case b == esc:
		return inEscape
	case b == cancel || b == substitute || b == bell && m.state == inString:
		return inText
	case b < ' ' || m.state == inString:
		return m.state
	case m.state == inEscape:
		return m.escape(b)
	case m.state == inCharset:
		m.track("\x1b(B", b != 'B')
	case b < '@':
		if len(m.parameters) < maxParameters {
			m.parameters = append(m.parameters, b)
		}
		return inControl
	default:
		m.control(string(m.parameters), b)
	}
	return inText
}

// escape takes the byte that follows ESC, and returns the state after it.
func (m *Modes) escape(b byte) parserState {
	switch b {
	case '[':
		m.parameters = m.parameters[:0]
		return inControl
	case ']', 'P', 'X', '^', '_':
		return inString
	case '(':
		return inCharset
	case '=', '>':
		m.track("\x1b>", b == '=')
	case 'c':
		*m = Modes{}
	}
	return inText
}

// control applies a complete control sequence: ESC [, its parameters and a final byte.
func (m *Modes) control(parameters string, final byte) {
	const resetMargins = "\x1b7" + csi + "r\x1b8" // setting them moves the cursor
	var marker byte
	if parameters != "" && parameters[0] >= '<' {
		marker, parameters = parameters[0], parameters[1:]
	}
	set := final == 'h'
	switch {
	case marker == '?' && (set || final == 'l'):
		for parameter := range strings.SplitSeq(parameters, ";") {
			m.private(parameter, set)
		}
	case marker == 0 && (set || final == 'l') && parameters == "4": // insertion
		m.track(csi+"4l", set)
	case marker == 0 && final == 'm': // colours and attributes
		m.track(csi+"m", strings.Trim(parameters, "0;") != "")
	case marker == 0 && final == 'r':
		m.track(resetMargins, parameters != "")
	case marker == 0 && final == 'q' && strings.HasSuffix(parameters, " "): // the cursor's shape
		m.track(csi+"0 q", strings.Trim(parameters, "0 ") != "")
	case marker == '>' && final == 'm' && strings.HasPrefix(parameters+";", "4;"): // xterm's modifyOtherKeys
		m.track(csi+">4m", strings.Trim(parameters[1:], "0;") != "")
	case marker == '>' && final == 'u':
		m.pushedKeyboards++
	case marker == '<' && final == 'u':
		popped, _ := strconv.Atoi(parameters)
		m.pushedKeyboards = max(0, m.pushedKeyboards-max(1, popped))
	}
}

// private applies the setting or resetting of one DEC private mode.
func (m *Modes) private(parameter string, set bool) {
	mode, _ := strconv.Atoi(parameter)
	setByDefault, known := privateDefaults[mode]
	if !known {
		return
	}
	final := 'l'
	if setByDefault {
		final = 'h'
	}
	m.track(fmt.Sprintf("%s?%d%c", csi, mode, final), set != setByDefault)
}

// track records whether the sequence reset is needed to put the terminal back.
func (m *Modes) track(reset string, needed bool) {
	switch {
	case !needed:
		delete(m.changed, reset)
	case m.changed == nil:
		m.changed = map[string]bool{reset: true}
	default:
		m.changed[reset] = true
	}
}
