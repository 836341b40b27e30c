package screen

import (
	"fmt"
	"slices"
)

// The output in this file is for a terminal that has been sent all that the Screen has, but
// that may have shown something else before. Its normal page is then known only around the
// cursor, so no row of that page is addressed by its number.

// Cover returns the output that shows a line of ASCII text in reverse video, and leaves the
// cursor as it is. The text goes in the top row of the alternate page, or else in the cursor's
// row: after what is there, if it fits.
func (s *Screen) Cover(text string) []byte {
	return s.contained(func() []byte { return s.cover(text) })
}

func (s *Screen) cover(text string) []byte {
	room := s.cols - 1 // The last column could make the terminal wrap.
	text = text[:min(len(text), room)]
	out := []byte(plain + csi + "4l")
	if s.alternateMode != 0 {
		out = append(out, csi+"?6l"+csi+"H"+csi+"7m"+text+plain...)
		return s.appendInsertMode(s.appendCursor(out))
	}
	x := min(max(len(s.line().cells), s.cursor.x)+1, room-len(text))
	out = fmt.Appendf(out, csi+"%dG"+csi+"7m%s"+plain, x+1, text)
	return s.appendInsertMode(s.appendColumn(out))
}

// Uncover returns the output that undoes [Screen.Cover]. If the terminal has been narrowed
// since, it may have wrapped the text into the rows below.
func (s *Screen) Uncover(narrowed bool) []byte {
	return s.contained(func() []byte { return s.uncover(narrowed) })
}

func (s *Screen) uncover(narrowed bool) []byte {
	if s.alternateMode != 0 {
		return s.DrawRow(0)
	}
	lines, y := s.normal.lines, s.cursor.y
	out := []byte(plain + csi + "4l\r")
	// Erasing a whole row makes a terminal forget that it is part of a longer line.
	if !lines[y].wrapped && (y == 0 || !lines[y-1].wrapped) {
		out = append(out, csi+"K"...)
	}
	out = appendCells(out, lines[y].cells)

	textBelow := slices.ContainsFunc(lines[y+1:], func(l line) bool { return len(l.cells) > 0 })
	switch {
	case len(lines[y].cells) == s.cols:
	case narrowed && !textBelow:
		out = append(out, csi+"J"...)
	default:
		out = append(out, csi+"K"...)
	}
	return s.appendInsertMode(s.appendColumn(out))
}

// Restore returns the output that brings back the alternate page and the modes, on a terminal
// that still has the normal page and its cursor, but has been put in its default modes.
func (s *Screen) Restore() []byte {
	return s.contained(s.restore)
}

func (s *Screen) restore() []byte {
	out := []byte(plain)
	for _, flags := range s.normal.keyboards {
		out = fmt.Appendf(out, csi+">%du", flags)
	}
	if s.alternateMode != 0 {
		out = fmt.Appendf(out, csi+"?%dh"+csi+"H"+csi+"J", s.alternateMode)
		out = append(s.appendPage(out, &s.alternate), plain...)
	}
	if s.top > 0 || s.bottom < s.rows-1 {
		out = fmt.Appendf(out, "\x1b7"+csi+"%d;%dr\x1b8", s.top+1, s.bottom+1)
	}
	if s.alternateMode != 0 || s.cursor.origin {
		return appendModes(s.appendCursor(out), s.modes)
	}
	return appendModes(s.appendColumn(out), s.modes)
}

// Unfinished returns the start of the character or sequence within which the output has stopped.
func (s *Screen) Unfinished() []byte { return s.parser.unfinished() }

// appendColumn is [Screen.appendCursor] for a terminal whose cursor is in the right row.
func (s *Screen) appendColumn(out []byte) []byte {
	x := s.cursor.x
	var last []cell
	if x == s.cols { // Only printing in the last column leaves the cursor about to wrap.
		l := s.line()
		l.extend(s.cols)
		x--
		if l.cells[x].char == wideTail {
			x--
		}
		last = l.cells[x:]
	}
	out = fmt.Appendf(out, csi+"%dG", x+1)
	return appendPen(appendCells(out, last), s.cursor)
}

func (s *Screen) appendInsertMode(out []byte) []byte {
	if s.modes.insert {
		return append(out, csi+"4h"...)
	}
	return out
}
