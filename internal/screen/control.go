package screen

// execute carries out a control character.
func (s *Screen) execute(b byte) {
	const shiftOut, shiftIn = 0x0e, 0x0f
	c := &s.cursor
	switch b {
	case '\b':
		c.x = max(c.x-1, 0)
	case '\t':
		if c.x < s.cols {
			s.tab(1, 1)
		}
	case '\n', '\v', '\f':
		s.lineFeed(s.blank())
	case '\r':
		c.x = 0
	case shiftOut:
		c.set = 1
	case shiftIn:
		c.set = 0
	}
}

// escape carries out ESC and name.
func (s *Screen) escape(name string) {
	c := &s.cursor
	switch name {
	case "7":
		s.page().saved = *c
	case "8":
		s.restoreCursor()
	case "D":
		s.lineFeed(s.blank())
	case "E":
		c.x = 0
		s.lineFeed(s.blank())
	case "H":
		s.tabs[min(c.x, s.cols-1)] = true
	case "M":
		if c.y == s.top {
			s.scrollDown(s.top, 1)
		} else {
			c.y = max(c.y-1, 0)
		}
	case "c":
		s.reset()
	case "=", ">":
		s.modes.keypad = name == "="
	case "(0", "(B", "(A":
		c.graphics[0] = name == "(0"
	case ")0", ")B", ")A":
		c.graphics[1] = name == ")0"
	}
}

// control carries out a control sequence, whose name is all of it but ESC [ and the numbers.
func (s *Screen) control(name string, parameters []parameter) {
	first, second := parameters[0].value, 0
	if len(parameters) > 1 {
		second = parameters[1].value
	}
	switch name {
	case "m":
		s.cursor.pen.apply(parameters)
	case "A", "B", "C", "D", "E", "F", "G", "I", "Z", "`", "a", "d", "e":
		s.move(name, max(first, 1))
	case "H", "f":
		s.moveTo(max(second, 1)-1, max(first, 1)-1)
	case "@", "L", "M", "P", "S", "T", "X", "b":
		s.edit(name, max(first, 1))
	case "J", "?J":
		s.eraseInPage(first)
	case "K", "?K":
		s.eraseInLine(first)
	case "g":
		s.clearTabs(first)
	case "r":
		s.setRegion(first, second)
	case "s":
		s.page().saved = s.cursor
	case "u":
		s.restoreCursor()
	case "h", "l", "?h", "?l":
		for _, p := range parameters {
			s.setMode(name, p.value)
		}
	case "!p":
		s.softReset()
	case " q":
		s.modes.cursorShape = first
	case ">m":
		if first == 4 {
			s.modes.otherKeys = second
		}
	case ">u", "<u", "=u":
		s.page().changeKeyboard(name, first, second)
	}
}

// move carries out a movement of the cursor that takes one number.
func (s *Screen) move(name string, n int) {
	c := &s.cursor
	top, bottom := 0, s.rows-1
	if c.y >= s.top {
		top = s.top
	}
	if c.y <= s.bottom {
		bottom = s.bottom
	}
	switch name {
	case "A", "F":
		c.y = max(c.y-n, top)
	case "B", "E", "e":
		c.y = min(c.y+n, bottom)
	case "C", "a":
		c.x += n
	case "D":
		c.x -= n
	case "G", "`":
		c.x = n - 1
	case "I":
		s.tab(n, 1)
	case "Z":
		s.tab(n, -1)
	case "d":
		s.moveTo(c.x, n-1)
	}
	if name == "E" || name == "F" {
		c.x = 0
	}
	c.x = clamp(c.x, 0, s.cols-1)
}

// moveTo puts the cursor in a column and a row, both counted from 0.
func (s *Screen) moveTo(x, y int) {
	s.cursor.x = min(x, s.cols-1)
	s.cursor.y = min(y, s.rows-1)
	if s.cursor.origin {
		s.cursor.y = min(s.top+y, s.bottom)
	}
}

// tab moves the cursor by n tab stops, in the direction 1 or -1.
func (s *Screen) tab(n, direction int) {
	for x := s.cursor.x + direction; n > 0 && x >= 0 && x < s.cols; x += direction {
		s.cursor.x = x
		if s.tabs[x] {
			n--
		}
	}
}

func (s *Screen) clearTabs(which int) {
	switch which {
	case 0:
		s.tabs[min(s.cursor.x, s.cols-1)] = false
	case 3:
		clear(s.tabs[:])
	}
}

// edit carries out a change of n cells or lines.
func (s *Screen) edit(name string, n int) {
	c := &s.cursor
	inRegion := c.y >= s.top && c.y <= s.bottom
	switch {
	case name == "@":
		s.line().insert(c.x, n, s.cols, s.blank())
	case name == "P":
		s.line().remove(c.x, n, s.cols, s.blank())
	case name == "X":
		s.line().fill(c.x, min(c.x+n, s.cols), s.blank())
	case name == "L" && inRegion:
		s.scrollDown(c.y, n)
	case name == "M" && inRegion:
		s.scrollUp(c.y, n, s.blank())
	case name == "S":
		s.scrollAway(n, s.blank())
	case name == "T":
		s.scrollDown(s.top, n)
	case name == "b" && s.last != 0:
		for range min(n, s.cols-c.x) {
			s.print(s.last)
		}
	}
}

// setRegion chooses the rows that scroll. They are counted from 1, and 0 means the edge.
func (s *Screen) setRegion(top, bottom int) {
	top = max(top, 1)
	if bottom == 0 || bottom > s.rows {
		bottom = s.rows
	}
	if top >= bottom {
		return
	}
	s.top = top - 1
	s.bottom = bottom - 1
	s.moveTo(0, 0)
}

func (s *Screen) restoreCursor() {
	c := &s.cursor
	*c = s.page().saved
	c.x = min(c.x, s.cols-1)
	c.y = min(c.y, s.rows-1)
	if c.origin {
		c.y = clamp(c.y, s.top, s.bottom)
	}
}
