// Package screen follows a terminal's output as a terminal would, and can then bring another
// terminal into the same state. It answers no queries, and its memory is bounded by its size.
package screen

// The largest screen. A larger size is cut down to it.
const (
	MaxRows = 500
	MaxCols = 1000
)

// Screen is the state of a terminal. It is not safe for concurrent use.
type Screen struct {
	parser     parser
	rows, cols int
	history    history

	normal, alternate page
	// alternateMode is the private mode by which the alternate page was entered, or 0.
	alternateMode int
	cursor        cursor
	// top and bottom are the first and the last row that scroll.
	top, bottom int
	tabs        [MaxCols]bool
	// last is the character that was printed last, which a program can have repeated.
	last rune

	modes modes
	// broken says that a method has panicked, which may have left any state.
	broken bool
}

// Broken reports whether the screen has met a fault in this package. It then takes no more
// output, and all that it draws is empty.
func (s *Screen) Broken() bool { return s.broken }

// contain runs the work of an exported method, and turns a panic into [Screen.Broken]. No
// output is worth the life of the process that merely watches it.
func (s *Screen) contain(work func()) {
	if s.broken {
		return
	}
	defer func() {
		if recover() != nil {
			s.broken = true
			s.parser = parser{}
		}
	}()
	work()
}

// contained is [Screen.contain] for work that draws.
func (s *Screen) contained(draw func() []byte) (out []byte) {
	s.contain(func() { out = draw() })
	return out
}

// page is the normal or the alternate screen.
type page struct {
	lines []line
	// saved is the cursor as a program has saved it.
	saved cursor
	// keyboards is the stack of flags of kitty's keyboard protocol.
	keyboards []int
}

// cursor is what saving the cursor saves.
type cursor struct {
	// x equals the number of columns when the next character will wrap.
	x, y int
	pen  style
	// origin says that rows are counted from the top of those that scroll.
	origin bool
	// graphics says which of the character sets G0 and G1 draw lines, and set which is in use.
	graphics [2]bool
	set      int
}

// New returns a blank screen.
func New(rows, cols int) *Screen {
	s := &Screen{rows: clamp(rows, 1, MaxRows), cols: clamp(cols, 1, MaxCols)}
	s.reset()
	return s
}

// reset puts back everything but the size and the history.
func (s *Screen) reset() {
	s.normal = page{lines: make([]line, s.rows)}
	s.alternate = page{lines: make([]line, s.rows)}
	s.alternateMode = 0
	s.cursor = cursor{}
	s.resetRegion()
	for x := range s.tabs {
		s.tabs[x] = isDefaultTab(x)
	}
	s.modes = newModes()
}

func (s *Screen) resetRegion() {
	s.top = 0
	s.bottom = s.rows - 1
}

// page returns the page that shows.
func (s *Screen) page() *page {
	if s.alternateMode != 0 {
		return &s.alternate
	}
	return &s.normal
}

// line returns the cursor's line.
func (s *Screen) line() *line { return &s.page().lines[s.cursor.y] }

func isDefaultTab(x int) bool { return x > 0 && x%8 == 0 }

func clamp(n, low, high int) int { return max(low, min(n, high)) }
