package screen

import (
	"bytes"
	"fmt"
)

// plain puts back the style and the character sets.
const plain = csi + "m\x1b(B\x0f"

// Draw returns the output that brings a terminal of the same size, in its default modes, into
// this state. What that terminal shows above its cursor scrolls away, followed by the history.
func (s *Screen) Draw() []byte {
	return s.contained(s.draw)
}

func (s *Screen) draw() []byte {
	out := []byte("\r" + plain + csi + "J")
	out = append(out, s.history.older...)
	out = append(out, s.history.newer...)
	if len(s.history.newer) > 0 && !bytes.HasSuffix(out, []byte("\n")) {
		out = append(out, "\r\n"...)
	}
	out = s.appendPage(out, &s.normal)
	if s.alternateMode != 0 {
		out = fmt.Appendf(out, csi+"?%dh"+plain+csi+"H"+csi+"J", s.alternateMode)
		out = s.appendPage(out, &s.alternate)
	}

	out = s.appendTabs(append(out, plain...))
	if s.top > 0 || s.bottom < s.rows-1 {
		out = fmt.Appendf(out, csi+"%d;%dr", s.top+1, s.bottom+1)
	}
	out = s.appendCursor(out)
	out = appendModes(out, s.modes)
	out = s.appendLast(out)
	return append(out, s.parser.unfinished()...)
}

// appendLast prints the last character once more, if the cursor is still behind it, since
// the output may go on by asking for it to be repeated.
func (s *Screen) appendLast(out []byte) []byte {
	c, cells := s.cursor, s.line().cells
	if s.last == 0 || s.modes.insert || c.x == 0 || c.x == s.cols || c.x > len(cells) {
		return out
	}
	printed := cell{char: s.last, style: c.pen}
	printed.style.graphics = c.graphics[c.set]
	if cells[c.x-1] != printed || columns(s.last) != 1 {
		return out
	}
	return fmt.Appendf(out, csi+"D%c", s.last)
}

// DrawRow returns the output that repaints row y, counted from 0, of a terminal that is
// otherwise in this state. It leaves the saved cursor alone.
func (s *Screen) DrawRow(y int) []byte {
	return s.contained(func() []byte { return s.drawRow(y) })
}

func (s *Screen) drawRow(y int) []byte {
	y = clamp(y, 0, s.rows-1)
	out := fmt.Appendf(nil, plain+csi+"4l"+csi+"?6l"+csi+"%dH"+csi+"2K", y+1)
	out = appendCells(out, s.page().lines[y].cells)
	out = s.appendCursor(out)
	if s.modes.insert {
		out = append(out, csi+"4h"...)
	}
	return out
}

// appendPage prints every row of a page, and leaves the cursor and the pen as the page has saved them.
func (s *Screen) appendPage(out []byte, p *page) []byte {
	for y, l := range p.lines {
		out = appendCells(out, l.cells)
		switch {
		case y == s.rows-1:
		case l.wrapped:
			// One blank too many makes the terminal note that the line goes on.
			out = append(out, bytes.Repeat([]byte{' '}, s.cols-len(l.cells)+1)...)
			out = append(out, '\r')
		default:
			out = append(out, "\r\n"...)
		}
	}
	for _, flags := range p.keyboards {
		out = fmt.Appendf(out, csi+">%du", flags)
	}
	out = fmt.Appendf(out, csi+"%d;%dH", p.saved.y+1, min(p.saved.x+1, s.cols))
	return append(appendPen(out, p.saved), esc, '7')
}

// appendTabs sets the tab stops, unless they are the usual ones.
func (s *Screen) appendTabs(out []byte) []byte {
	usual := true
	stops := []byte(csi + "3g")
	for x, isStop := range s.tabs[:s.cols] {
		usual = usual && isStop == isDefaultTab(x)
		if isStop {
			stops = fmt.Appendf(stops, csi+"%dG\x1bH", x+1)
		}
	}
	if usual {
		return out
	}
	return append(out, stops...)
}

// appendCursor puts the cursor and the pen in place, on a terminal whose pen is plain.
func (s *Screen) appendCursor(out []byte) []byte {
	c := s.cursor
	if c.origin {
		out = append(out, csi+"?6h"...)
		c.y = max(c.y-s.top, 0)
	}
	// Only printing in the last column leaves the cursor about to wrap.
	var last []cell
	if c.x == s.cols {
		l := s.line()
		l.extend(s.cols)
		c.x--
		if l.cells[c.x].char == wideTail {
			c.x--
		}
		last = l.cells[c.x:]
	}
	out = fmt.Appendf(out, csi+"%d;%dH", c.y+1, c.x+1)
	return appendPen(appendCells(out, last), c)
}

func appendPen(out []byte, c cursor) []byte {
	const shiftIn = 0x0f // The byte before it shifts out, to G1.
	out = appendStyle(out, style{}, c.pen)
	for set, graphics := range c.graphics {
		out = appendCharset(out, set, graphics)
	}
	return append(out, byte(shiftIn-c.set))
}
