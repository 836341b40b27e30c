package testhost

import (
	"regexp"
	"strings"
	"time"
)

// State returns the screen with its colours, the cursor's place, and every mode that tmux tells.
func (m *Tmux) State() string {
	m.t.Helper()
	var format string
	for name := range strings.FieldsSeq(`cursor_x cursor_y cursor_flag alternate_on insert_flag wrap_flag origin_flag
		keypad_flag keypad_cursor_flag mouse_standard_flag mouse_button_flag mouse_all_flag mouse_sgr_flag
		scroll_region_upper scroll_region_lower`) {
		format += name + "=#{" + name + "} "
	}

	// Blanks at the end of a line do not show, but decide on which line tmux says that the style changes.
	var screen, carried string
	lastStyles := regexp.MustCompile(`(?:\x1b\[[0-9;:]*m|\x0f| )*$`)
	for line := range strings.SplitSeq(m.run("capture-pane", "-p", "-e"), "\n") {
		line = carried + line
		styles := lastStyles.FindString(line)
		screen += strings.TrimSuffix(line, styles) + "\n"
		carried = strings.ReplaceAll(styles, " ", "")
	}
	return screen + m.Format(format)
}

// AwaitFormat waits until one of tmux's formats has a value.
func (m *Tmux) AwaitFormat(format, want string) {
	m.t.Helper()
	m.awaitValue(want, func() string { return m.Format(format) })
}

// AwaitState waits until [Tmux.State] is want.
func (m *Tmux) AwaitState(want string) {
	m.t.Helper()
	m.awaitValue(want, m.State)
}

func (m *Tmux) awaitValue(want string, get func() string) {
	m.t.Helper()
	deadline := time.Now().Add(screenPatience)
	for get() != want {
		if time.Now().After(deadline) {
			m.t.Fatalf("tmux has\n%s\nand never came to have\n%s", get(), want)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
