package text

import (
	"strings"
	"time"
)

// When spells a time briefly, in the local zone: without the date if it is today's.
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
	return string(Head([]byte(strings.Join(strings.Fields(strings.ToValidUTF8(command, "?")), " ")), 80, 0))
}
