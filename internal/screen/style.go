package screen

import "fmt"

// style is how a cell looks. Its zero value is plain.
type style struct {
	foreground, background, underlineColor color
	// attributes has a bit for each of attributeCodes.
	attributes uint8
	// underline is 0 for none, 1 for single, 2 for double, 3 for curly and so on.
	underline uint8
	// graphics says that the character is from the set that draws lines.
	graphics bool
}

// attributeCodes holds the codes that set and reset bold, dim, italic, blinking, reverse,
// hidden, struck and overlined text.
var attributeCodes = [8]struct{ set, reset int }{
	{1, 22}, {2, 22}, {3, 23}, {5, 25}, {7, 27}, {8, 28}, {9, 29}, {53, 55},
}

// color is 0 for the default, or a kind and a value. It keeps the form in which a program
// gave it, since a terminal may know only some forms.
type color uint32

const (
	basicColor   color = 1 << 24 // the value is the code, such as 31
	indexedColor color = 2 << 24
	rgbColor     color = 3 << 24
	colorValue   color = 1<<24 - 1
)

// apply carries out the parameters of a sequence that sets colours and attributes.
func (s *style) apply(parameters []parameter) {
	for len(parameters) > 0 {
		end := 1
		for end < len(parameters) && parameters[end].afterColon {
			end++
		}
		code, details := parameters[0].value, parameters[1:end]
		parameters = parameters[end:]

		target := s.colorSetBy(code)
		switch {
		case target != nil && len(details) > 0:
			if len(details) > 4 { // The second is then a colour space, which terminals ignore.
				details = []parameter{details[0], details[2], details[3], details[4]}
			}
			target.read(details)
		case target != nil:
			parameters = target.read(parameters)
		case code == 4 && len(details) > 0:
			s.underline = uint8(min(details[0].value, 5))
		default:
			s.applyCode(code)
		}
	}
}

// colorSetBy returns the colour whose value follows code, or nil.
func (s *style) colorSetBy(code int) *color {
	switch code {
	case 38:
		return &s.foreground
	case 48:
		return &s.background
	case 58:
		return &s.underlineColor
	}
	return nil
}

// read takes a colour from the start of p, and returns the rest.
func (c *color) read(p []parameter) []parameter {
	part := func(i int) color { return color(p[i].value & 0xff) }
	switch {
	case len(p) >= 2 && p[0].value == 5:
		*c = indexedColor | part(1)
		return p[2:]
	case len(p) >= 4 && p[0].value == 2:
		*c = rgbColor | part(1)<<16 | part(2)<<8 | part(3)
		return p[4:]
	}
	return nil
}

func (s *style) applyCode(code int) {
	switch {
	case code == 0:
		*s = style{}
	case code == 4:
		s.underline = 1
	case code == 21:
		s.underline = 2
	case code == 24:
		s.underline = 0
	case code >= 30 && code <= 37 || code >= 90 && code <= 97:
		s.foreground = basicColor | color(code)
	case code >= 40 && code <= 47 || code >= 100 && code <= 107:
		s.background = basicColor | color(code)
	case code == 39:
		s.foreground = 0
	case code == 49:
		s.background = 0
	case code == 59:
		s.underlineColor = 0
	}
	for bit, codes := range attributeCodes {
		switch code {
		case codes.set:
			s.attributes |= 1 << bit
		case codes.reset:
			s.attributes &^= 1 << bit
		}
	}
}

// appendStyle appends the output that changes the pen from one style to another.
func appendStyle(out []byte, from, to style) []byte {
	if from.graphics != to.graphics {
		out = appendCharset(out, 0, to.graphics)
	}
	out = append(out, csi+"0"...)
	for bit, codes := range attributeCodes {
		if to.attributes&(1<<bit) != 0 {
			out = fmt.Appendf(out, ";%d", codes.set)
		}
	}
	if to.underline > 0 {
		out = append(out, ";4"...)
	}
	if to.underline > 1 {
		out = fmt.Appendf(out, ":%d", to.underline)
	}
	out = appendColor(out, 38, to.foreground)
	out = appendColor(out, 48, to.background)
	out = appendColor(out, 58, to.underlineColor)
	return append(out, 'm')
}

func appendColor(out []byte, code int, c color) []byte {
	value := c & colorValue
	switch c &^ colorValue {
	case basicColor:
		return fmt.Appendf(out, ";%d", value)
	case indexedColor:
		return fmt.Appendf(out, ";%d;5;%d", code, value)
	case rgbColor:
		return fmt.Appendf(out, ";%d;2;%d;%d;%d", code, value>>16, value>>8&0xff, value&0xff)
	}
	return out
}

// appendCharset appends the output that makes the set G0 or G1 draw lines, or letters.
func appendCharset(out []byte, set int, graphics bool) []byte {
	if graphics {
		return append(out, esc, "()"[set], '0')
	}
	return append(out, esc, "()"[set], 'B')
}
