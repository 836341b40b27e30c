package text

import (
	"strings"
	"time"
)

// When formats t briefly, in the local zone. It leaves out the date if that is
// today's, and returns "-" for the zero time.
func When(t time.Time) string {
	t = t.Local()
	switch {
	case t.IsZero():
		return "-"
	case t.Format(time.DateOnly) == time.Now().Format(time.DateOnly):
		return t.Format(time.TimeOnly)
	}
	return t.Format("2006-01-02 15:04")
}

// Label returns the start of a command, as one line of at most 80 bytes.
func Label(command string) string {
	words := strings.Fields(strings.ToValidUTF8(command, "?"))
	return string(Head([]byte(strings.Join(words, " ")), 80, 0))
}
