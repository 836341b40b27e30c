package screen

import "unicode/utf8"

const (
	bell       = 0x07
	cancel     = 0x18
	substitute = 0x1a
	esc        = 0x1b
	del        = 0x7f
	csi        = "\x1b["

	// maxSequence bounds what is kept of an escape sequence. A longer one has no effect.
	maxSequence  = 1 << 10
	maxParameter = 1<<16 - 1
)

type parserState int

const (
	inText      parserState = iota
	inCharacter             // after the first byte of a character that has several
	inEscape                // after ESC
	inControl               // after ESC [
	inString                // in a string such as a title
)

// parser splits output into characters and escape sequences.
type parser struct {
	state parserState
	// pending holds the unfinished character or sequence.
	pending    []byte
	parameters []parameter
}

// parameter is a number in a control sequence. One that is left out is 0.
type parameter struct {
	value      int
	afterColon bool
}

// Write takes the next piece of output. It never fails.
func (s *Screen) Write(output []byte) (int, error) {
	s.contain(func() {
		for _, b := range output {
			s.take(b)
		}
	})
	return len(output), nil
}

// InSequence reports whether the output has stopped within a character or an escape sequence.
func (s *Screen) InSequence() bool { return s.parser.state != inText }

func (s *Screen) take(b byte) {
	p := &s.parser
	switch {
	case p.state == inText && b >= ' ' && b < del:
		s.print(rune(b))
	case p.state == inCharacter:
		s.takeInCharacter(b)
	case p.state == inString && (b == esc || b == bell && p.pending[1] == ']'):
		p.state = inText
		if p.pending[1] == ']' && len(p.pending) < maxSequence {
			s.modes.command(string(p.pending[2:]))
		}
		s.take(b)
	case b == esc:
		p.begin(inEscape, b)
	case b == cancel || b == substitute:
		p.state = inText
	case b < ' ' || b == del:
		if p.state != inString {
			s.execute(b)
		}
	case p.state == inText:
		if utf8.RuneStart(b) {
			p.begin(inCharacter, b)
		}
	default:
		s.takeInSequence(b)
	}
}

func (p *parser) begin(state parserState, b byte) {
	p.state = state
	p.pending = append(p.pending[:0], b)
}

func (s *Screen) takeInCharacter(b byte) {
	p := &s.parser
	if utf8.RuneStart(b) {
		p.state = inText
		s.take(b)
		return
	}
	p.pending = append(p.pending, b)
	if !utf8.FullRune(p.pending) {
		return
	}
	p.state = inText
	char, size := utf8.DecodeRune(p.pending)
	if size > 1 && char >= 0xa0 { // The characters from 0x80 to 0x9f are controls.
		s.print(char)
	}
}

func (s *Screen) takeInSequence(b byte) {
	p := &s.parser
	if len(p.pending) < maxSequence {
		p.pending = append(p.pending, b)
	}
	first := len(p.pending) == 2
	switch {
	case first && b == '[':
		p.state = inControl
	case first && (b == ']' || b == 'P' || b == 'X' || b == '^' || b == '_' || b == 'k'):
		p.state = inString
	case p.state == inEscape && b >= '0':
		p.state = inText
		s.escape(string(p.pending[1:]))
	case p.state == inControl && b >= '@':
		p.state = inText
		if len(p.pending) < maxSequence {
			s.control(p.splitControl())
		}
	}
}

// splitControl returns the pending control sequence without its numbers, and those numbers,
// of which there is at least one.
func (p *parser) splitControl() (string, []parameter) {
	name := make([]byte, 0, 8)
	p.parameters = append(p.parameters[:0], parameter{})
	for _, b := range p.pending[len(csi):] {
		switch {
		case b >= '0' && b <= '9':
			last := &p.parameters[len(p.parameters)-1]
			last.value = min(last.value*10+int(b-'0'), maxParameter)
		case b == ';' || b == ':':
			p.parameters = append(p.parameters, parameter{afterColon: b == ':'})
		default:
			name = append(name, b)
		}
	}
	return string(name), p.parameters
}

// unfinished returns the output after which a terminal expects what this parser expects.
func (p *parser) unfinished() []byte {
	switch {
	case p.state == inText:
		return nil
	case p.state == inString && len(p.pending) == maxSequence:
		return []byte("\x1b]9999;") // A command that no terminal knows swallows the rest.
	}
	return p.pending
}
