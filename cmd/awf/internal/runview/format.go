package runview

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/awf/awf/internal/text"
)

// duration spells a time to about three digits.
func duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	case d < time.Hour:
		return d.Round(time.Second).String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}

// count spells a number of tokens briefly. A harness that reports none has "-".
func count(n int64) string {
	switch {
	case n == 0:
		return "-"
	case n < 10_000:
		return strconv.FormatInt(n, 10)
	case n < 999_500:
		return fmt.Sprintf("%.0fk", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}

// dollars spells a cost. A harness that reports none has "-".
func dollars(cost float64) string {
	switch {
	case cost == 0:
		return "-"
	case cost < 0.005:
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", cost)
}

// oneLine returns the start of s, with its words on one line, and marks a cut.
func oneLine(s string) string {
	const maxBytes = 200
	s = strings.Join(strings.Fields(s), " ")
	if len(s) <= maxBytes {
		return s
	}
	return string(text.Head([]byte(s), maxBytes, 0)) + " ..."
}

// wrap returns the lines of s, and breaks those longer than width between words, unless width is not positive.
func wrap(s string, width int) []string {
	var lines []string
	for line := range strings.SplitSeq(strings.TrimRight(s, "\n"), "\n") {
		words := strings.Split(line, " ")
		current := words[0]
		for _, word := range words[1:] {
			if width > 0 && utf8.RuneCountInString(current+" "+word) > width {
				lines = append(lines, current)
				current = word
			} else {
				current += " " + word
			}
		}
		lines = append(lines, current)
	}
	return lines
}
