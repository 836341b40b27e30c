package screen

import (
	"slices"
	"unicode"

	"golang.org/x/text/width"
)

// columns returns how many columns a character takes.
func columns(char rune) int {
	switch {
	case char < 0x300:
		return 1
	case unicode.In(char, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	case char >= 0x1160 && char <= 0x11ff: // These join a Hangul syllable.
		return 0
	}
	kind := width.LookupRune(char).Kind()
	if kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// print puts a character at the cursor.
func (s *Screen) print(char rune) {
	c := &s.cursor
	n := columns(char)
	if n == 0 {
		s.addMark(char)
		return
	}
	if n > s.cols {
		return
	}
	if c.x+n > s.cols && s.modes.changed[noWrapping] {
		c.x = s.cols - n
	}
	if c.x+n > s.cols {
		s.line().wrapped = true
		c.x = 0
		s.lineFeed(cell{})
	}

	l := s.line()
	if s.modes.insert {
		l.insert(c.x, n, s.cols, cell{})
	}
	l.split(c.x)
	l.split(c.x + n)
	l.extend(c.x + n)
	l.cells[c.x] = cell{char: char, style: c.pen}
	l.cells[c.x].style.graphics = c.graphics[c.set]
	if n == 2 {
		l.cells[c.x+1] = cell{char: wideTail}
	}
	c.x += n
	if s.modes.changed[noWrapping] {
		c.x = min(c.x, s.cols-1)
	}
	s.last = char
}

// addMark adds a character of no width to the one before the cursor.
func (s *Screen) addMark(mark rune) {
	cells := s.line().cells
	x := s.cursor.x - 1
	if x < 0 || x >= len(cells) {
		return
	}
	if cells[x].char == wideTail {
		x--
	}
	if free := slices.Index(cells[x].marks[:], 0); free >= 0 {
		cells[x].marks[free] = mark
	}
}

// blank returns what erasing leaves, which has the pen's background.
func (s *Screen) blank() cell { return cell{style: style{background: s.cursor.pen.background}} }

// lineFeed moves the cursor down, or scrolls in a line of blank.
func (s *Screen) lineFeed(blank cell) {
	if s.cursor.y == s.bottom {
		s.scrollAway(1, blank)
		return
	}
	s.cursor.y = min(s.cursor.y+1, s.rows-1)
}

// scrollAway scrolls the region up by n lines, and keeps those that leave the normal page.
func (s *Screen) scrollAway(n int, blank cell) {
	if s.alternateMode == 0 && s.top == 0 {
		for _, l := range s.normal.lines[:min(n, s.bottom+1)] {
			s.history.add(l)
		}
	}
	s.scrollUp(s.top, n, blank)
}

// scrollUp deletes n lines at row y of the region.
func (s *Screen) scrollUp(y, n int, blank cell) {
	lines := s.page().lines[y : s.bottom+1]
	for range min(n, len(lines)) {
		first := lines[0]
		copy(lines, lines[1:])
		s.clear(&first, blank)
		lines[len(lines)-1] = first
	}
}

// scrollDown inserts n lines at row y of the region.
func (s *Screen) scrollDown(y, n int) {
	lines := s.page().lines[y : s.bottom+1]
	for range min(n, len(lines)) {
		last := lines[len(lines)-1]
		copy(lines[1:], lines)
		s.clear(&last, s.blank())
		lines[0] = last
	}
}

func (s *Screen) clear(l *line, blank cell) {
	l.fill(0, s.cols, blank)
	l.wrapped = false
}

func (s *Screen) clearRows(start, end int) {
	for y := start; y < end; y++ {
		s.clear(&s.page().lines[y], s.blank())
	}
}

// eraseInLine erases the cursor's line: 0 from the cursor on, 1 up to it, and 2 all.
func (s *Screen) eraseInLine(part int) {
	switch {
	case part == 2 || part == 0 && s.cursor.x == 0:
		s.clear(s.line(), s.blank())
	case part == 0:
		s.line().fill(s.cursor.x, s.cols, s.blank())
	case part == 1:
		s.line().fill(0, min(s.cursor.x+1, s.cols), s.blank())
	}
}

// eraseInPage is eraseInLine for the page. Part 3 is the history.
func (s *Screen) eraseInPage(part int) {
	switch part {
	case 0:
		s.eraseInLine(0)
		s.clearRows(s.cursor.y+1, s.rows)
	case 1:
		s.clearRows(0, s.cursor.y)
		s.eraseInLine(1)
	case 2:
		s.clearRows(0, s.rows)
	case 3:
		s.history = history{}
	}
}
