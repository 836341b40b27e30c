package screen

import (
	"slices"
	"unicode/utf8"
)

const (
	// wideTail stands in the second column of a wide character.
	wideTail = -1
	// historyPart is the least that is kept of the lines that have scrolled away, in bytes.
	historyPart = 256 << 10
)

// cell is one column of a line. Its zero value is blank.
type cell struct {
	char rune
	// marks holds the characters of no width that follow char, such as accents.
	marks [3]rune
	style style
}

// line is one row. It is blank after its last cell.
type line struct {
	cells []cell
	// wrapped says that the text goes on in the next row.
	wrapped bool
}

// extend makes sure that the line has at least n cells.
func (l *line) extend(n int) {
	for len(l.cells) < n {
		l.cells = append(l.cells, cell{})
	}
}

// split blanks a wide character that lies across the left edge of column x.
func (l *line) split(x int) {
	if x > 0 && x < len(l.cells) && l.cells[x].char == wideTail {
		l.cells[x-1] = cell{}
		l.cells[x] = cell{}
	}
}

// cut drops the cells from column x on.
func (l *line) cut(x int) {
	l.split(x)
	l.cells = l.cells[:min(x, len(l.cells))]
}

// fill puts blank in the columns from start up to end.
func (l *line) fill(start, end int, blank cell) {
	if blank == (cell{}) && end >= len(l.cells) {
		l.cut(start)
		return
	}
	l.split(start)
	l.split(end)
	l.extend(end)
	for x := start; x < end; x++ {
		l.cells[x] = blank
	}
}

// insert makes room for n blanks at column x of a line that has cols columns.
func (l *line) insert(x, n, cols int, blank cell) {
	n = min(n, cols-x)
	l.split(x)
	l.cut(cols - n)
	l.extend(x)
	l.cells = slices.Insert(l.cells, x, make([]cell, n)...)
	l.fill(x, x+n, blank)
}

// remove deletes n cells at column x of a line that has cols columns.
func (l *line) remove(x, n, cols int, blank cell) {
	n = min(n, cols-x)
	l.split(x)
	l.split(x + n)
	l.extend(x + n)
	l.cells = slices.Delete(l.cells, x, x+n)
	l.fill(cols-n, cols, blank)
}

// appendCells appends the output that prints cells. It starts and ends in the plain style.
func appendCells(out []byte, cells []cell) []byte {
	var pen style
	for i := range cells {
		c := &cells[i]
		if c.char == wideTail {
			continue
		}
		if c.style != pen {
			out = appendStyle(out, pen, c.style)
			pen = c.style
		}
		out = utf8.AppendRune(out, max(c.char, ' '))
		for _, mark := range c.marks {
			if mark == 0 {
				break
			}
			out = utf8.AppendRune(out, mark)
		}
	}
	if pen != (style{}) {
		out = appendStyle(out, pen, style{})
	}
	return out
}

// history holds the lines that have scrolled away, as the output that prints them.
type history struct{ older, newer []byte }

func (h *history) add(l line) {
	if len(h.newer) >= historyPart {
		h.older, h.newer = h.newer, h.older[:0]
	}
	h.newer = appendCells(h.newer, l.cells)
	if !l.wrapped {
		h.newer = append(h.newer, "\r\n"...)
	}
}
