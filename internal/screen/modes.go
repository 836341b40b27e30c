package screen

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// These private modes are set by default, and are named for what changing them does.
const (
	noWrapping   = 7
	hiddenCursor = 25
)

const maxKeyboards = 16

// modes holds the settings that outlast the output which made them.
type modes struct {
	// changed says which private modes differ from their defaults.
	changed map[int]bool
	// mouse is the private mode that says which mouse events are reported, or 0.
	mouse          int
	insert, keypad bool
	cursorShape    int
	// otherKeys is xterm's modifyOtherKeys.
	otherKeys int
	// commands holds the title and the changed colours, by the start of the command that sets each.
	commands map[string]string
}

func newModes() modes { return modes{changed: map[int]bool{}, commands: map[string]string{}} }

// setMode sets or resets one mode.
func (s *Screen) setMode(name string, mode int) {
	set := strings.HasSuffix(name, "h")
	if !strings.HasPrefix(name, "?") {
		if mode == 4 {
			s.modes.insert = set
		}
		return
	}
	switch mode {
	case noWrapping, hiddenCursor:
		s.modes.changed[mode] = !set
	case 1, 5, 1004, 2004, 2031, 2048: // cursor keys, reverse video, focus, paste, colour scheme, size
		s.modes.changed[mode] = set
	case 1005, 1006, 1015, 1016: // the encodings of mouse reports
		s.modes.changed[mode] = set
	case 9, 1000, 1001, 1002, 1003:
		s.modes.mouse = 0
		if set {
			s.modes.mouse = mode
		}
	case 6:
		s.cursor.origin = set
		s.moveTo(0, 0)
	case 66:
		s.modes.keypad = set
	case 47, 1047, 1049:
		s.switchPage(mode, set)
	}
}

// switchPage enters or leaves the alternate page. Mode 1049 also saves and restores the cursor.
func (s *Screen) switchPage(mode int, enter bool) {
	if !enter {
		s.alternateMode = 0
		if mode == 1049 {
			s.restoreCursor()
		}
		return
	}
	if s.alternateMode != 0 {
		return
	}
	if mode == 1049 {
		s.normal.saved = s.cursor
	}
	s.alternateMode = mode
	clear(s.alternate.lines)
}

func (s *Screen) softReset() {
	s.resetRegion()
	s.cursor = cursor{x: s.cursor.x, y: s.cursor.y}
	s.page().saved = cursor{}
	s.modes.insert = false
	s.modes.keypad = false
	for _, mode := range []int{1, noWrapping, hiddenCursor} {
		delete(s.modes.changed, mode)
	}
}

// changeKeyboard pushes, pops or changes the flags of kitty's keyboard protocol.
func (p *page) changeKeyboard(name string, n, how int) {
	depth := len(p.keyboards)
	switch {
	case name == "<u":
		p.keyboards = p.keyboards[:max(depth-max(n, 1), 0)]
	case name == ">u" || depth == 0:
		p.keyboards = append(p.keyboards[max(depth+1-maxKeyboards, 0):], n)
	case how == 2:
		p.keyboards[depth-1] |= n
	case how == 3:
		p.keyboards[depth-1] &^= n
	default:
		p.keyboards[depth-1] = n
	}
}

// command takes the text of ESC ], and keeps it if it sets the title or a colour.
func (m *modes) command(text string) {
	number, value, _ := strings.Cut(text, ";")
	switch number {
	case "0", "2":
		m.commands["2;"] = value
	case "10", "11", "12":
		if !strings.Contains(value, "?") {
			m.commands[number+";"] = value
		}
	case "110", "111", "112":
		delete(m.commands, number[1:]+";")
	case "4":
		for pair := range slices.Chunk(strings.Split(value, ";"), 2) {
			index, err := strconv.ParseUint(pair[0], 10, 8)
			if err == nil && len(pair) == 2 && pair[1] != "?" {
				m.commands[fmt.Sprintf("4;%d;", index)] = pair[1]
			}
		}
	case "104":
		for index := range strings.SplitSeq(value, ";") {
			prefix := strings.TrimSuffix("4;"+index, ";") + ";"
			maps.DeleteFunc(m.commands, func(start, _ string) bool { return strings.HasPrefix(start, prefix) })
		}
	}
}

// appendModes appends the output that sets the modes which differ from their defaults.
func appendModes(out []byte, m modes) []byte {
	for _, mode := range slices.Sorted(maps.Keys(m.changed)) {
		switch {
		case !m.changed[mode]:
		case mode == noWrapping || mode == hiddenCursor:
			out = fmt.Appendf(out, csi+"?%dl", mode)
		default:
			out = fmt.Appendf(out, csi+"?%dh", mode)
		}
	}
	if m.mouse != 0 {
		out = fmt.Appendf(out, csi+"?%dh", m.mouse)
	}
	if m.insert {
		out = append(out, csi+"4h"...)
	}
	if m.keypad {
		out = append(out, esc, '=')
	}
	if m.cursorShape != 0 {
		out = fmt.Appendf(out, csi+"%d q", m.cursorShape)
	}
	if m.otherKeys != 0 {
		out = fmt.Appendf(out, csi+">4;%dm", m.otherKeys)
	}
	for _, start := range slices.Sorted(maps.Keys(m.commands)) {
		out = fmt.Appendf(out, "\x1b]%s%s\x1b\\", start, m.commands[start])
	}
	return out
}
