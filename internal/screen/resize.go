package screen

import "slices"

// Resize changes the screen's size. The normal page is wrapped anew, and the alternate one is cut.
func (s *Screen) Resize(rows, cols int) {
	s.contain(func() { s.resize(rows, cols) })
}

func (s *Screen) resize(rows, cols int) {
	rows = clamp(rows, 1, MaxRows)
	cols = clamp(cols, 1, MaxCols)
	if rows == s.rows && cols == s.cols {
		return
	}
	s.rows = rows
	s.cols = cols
	s.resetRegion()

	if s.alternateMode == 0 {
		s.reflow(&s.cursor)
	} else {
		s.reflow(&s.normal.saved)
	}
	s.alternate.lines = withRows(s.alternate.lines, rows)
	for y := range s.alternate.lines {
		s.alternate.lines[y].cut(cols)
		s.alternate.lines[y].wrapped = false
	}
	for _, c := range []*cursor{&s.cursor, &s.normal.saved, &s.alternate.saved} {
		c.x = min(c.x, cols)
		c.y = min(c.y, rows-1)
	}
}

// reflow fits the normal page to the size, and keeps c on its character.
func (s *Screen) reflow(c *cursor) {
	old := s.normal.lines
	for len(old) > c.y+1 && len(old[len(old)-1].cells) == 0 {
		old = old[:len(old)-1]
	}

	var lines []line
	var joined []cell
	oldY := c.y
	at := -1 // the cursor's index in joined
	for y, l := range old {
		if y == oldY {
			l.extend(c.x)
			at = len(joined) + c.x
		}
		joined = append(joined, l.cells...)
		if l.wrapped && y < len(old)-1 {
			continue
		}
		for _, piece := range wrap(joined, s.cols) {
			if at >= 0 {
				c.x = at
				c.y = len(lines)
			}
			at -= len(piece.cells)
			lines = append(lines, piece)
		}
		joined = nil
		at = -1
	}

	excess := clamp(len(lines)-s.rows, 0, c.y)
	for _, l := range lines[:excess] {
		s.history.add(l)
	}
	c.y -= excess
	s.normal.lines = withRows(lines[excess:], s.rows)
}

// wrap breaks cells into one or more lines of at most cols columns.
func wrap(cells []cell, cols int) []line {
	var lines []line
	for len(cells) > cols {
		end := cols
		if cells[end].char == wideTail && cols > 1 {
			end--
		}
		(&line{cells: cells}).split(end)
		lines = append(lines, line{cells: slices.Clone(cells[:end]), wrapped: true})
		cells = cells[end:]
	}
	return append(lines, line{cells: slices.Clone(cells)})
}

func withRows(lines []line, rows int) []line {
	fitted := make([]line, rows)
	copy(fitted, lines)
	return fitted
}
