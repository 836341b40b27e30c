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
	1: false, 66: false, // application cursor keys and keypad
	5: false, 6: false, 7: true, // reverse video, origin mode, wrapping
	25: true,                                                      // the cursor shows
	9:  false, 1000: false, 1001: false, 1002: false, 1003: false, // mouse reports
	1005: false, 1006: false, 1015: false, 1016: false, // and their encodings
	1004: false, 2031: false, 2048: false, // reports of focus, colours and size
	47: false, 1047: false, 1049: false, // the alternate screen
	2004: false, 2026: false, // bracketed paste, synchronized output
}

type parserState int

const (
	inText parserState = iota
	inEscape
	inCharset
	inControl
	inString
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
		m.note("\x1b(B", b != 'B')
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
		m.note("\x1b>", b == '=')
	case 'c':
		*m = Modes{}
	}
	return inText
}

func (m *Modes) control(parameters string, final byte) {
	const resetMargins = "\x1b7" + csi + "r\x1b8" // setting them moves the cursor
	var marker byte
	if parameters != "" && parameters[0] >= '<' {
		marker, parameters = parameters[0], parameters[1:]
	}
	switch set := final == 'h'; {
	case marker == '?' && (set || final == 'l'):
		for parameter := range strings.SplitSeq(parameters, ";") {
			m.private(parameter, set)
		}
	case marker == 0 && (set || final == 'l') && parameters == "4": // insertion
		m.note(csi+"4l", set)
	case marker == 0 && final == 'm': // colours and attributes
		m.note(csi+"m", strings.Trim(parameters, "0;") != "")
	case marker == 0 && final == 'r':
		m.note(resetMargins, parameters != "")
	case marker == 0 && final == 'q' && strings.HasSuffix(parameters, " "): // the cursor's shape
		m.note(csi+"0 q", strings.Trim(parameters, "0 ") != "")
	case marker == '>' && final == 'm' && strings.HasPrefix(parameters+";", "4;"): // xterm's modifyOtherKeys
		m.note(csi+">4m", strings.Trim(parameters[1:], "0;") != "")
	case marker == '>' && final == 'u':
		m.pushedKeyboards++
	case marker == '<' && final == 'u':
		popped, _ := strconv.Atoi(parameters)
		m.pushedKeyboards = max(0, m.pushedKeyboards-max(1, popped))
	}
}

func (m *Modes) private(parameter string, set bool) {
	mode, _ := strconv.Atoi(parameter)
	if normal, known := privateDefaults[mode]; known && normal {
		m.note(fmt.Sprintf("%s?%dh", csi, mode), !set)
	} else if known {
		m.note(fmt.Sprintf("%s?%dl", csi, mode), set)
	}
}

func (m *Modes) note(reset string, needed bool) {
	switch {
	case !needed:
		delete(m.changed, reset)
	case m.changed == nil:
		m.changed = map[string]bool{reset: true}
	default:
		m.changed[reset] = true
	}
}
