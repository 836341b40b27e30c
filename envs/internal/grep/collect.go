package grep

import (
	"slices"
	"unicode/utf8"

	"github.com/awf/awf/envs"
)

// A collector numbers a file's lines, and delivers matches with their context.
type collector struct {
	context int
	deliver func(envs.Match) error

	line   int64
	recent []string
	// waiting holds the matches that still lack lines after them.
	waiting []*envs.Match
}

func (c *collector) wantsContext() bool { return len(c.waiting) > 0 }

// add takes the next line, and its match if it has one.
func (c *collector) add(line []byte, match *envs.Match) error {
	if match != nil {
		match.Line = c.line + 1
		match.Before = slices.Clone(c.recent)
	}
	c.remember(line)
	for _, earlier := range c.waiting {
		earlier.After = append(earlier.After, c.recent[len(c.recent)-1])
	}
	if match != nil {
		c.waiting = append(c.waiting, match)
	}
	if len(c.waiting) == 0 || len(c.waiting[0].After) < c.context {
		return nil
	}
	complete := c.waiting[0]
	c.waiting = slices.Delete(c.waiting, 0, 1)
	return c.deliver(*complete)
}

// remember is add for a line that does not match, while no match is waiting.
func (c *collector) remember(line []byte) {
	c.line++
	if c.context == 0 {
		return
	}
	if len(line) > maxText {
		line = wholeAtEnd(line[:maxText])
	}
	c.recent = append(c.recent[max(len(c.recent)+1-c.context, 0):], string(line))
}

// flush delivers the matches that the end of the file leaves short of context.
func (c *collector) flush() error {
	for _, match := range c.waiting {
		if err := c.deliver(*match); err != nil {
			return err
		}
	}
	return nil
}

// around returns the part of a line to report for a match within it.
func around(start, end, length int64) (from, to int64) {
	margin := max(maxText-(end-start), 0) / 2
	from = max(min(start-margin, length-maxText), 0)
	return from, min(from+maxText, length)
}

// newMatch describes a match at start, given a line's text from some offset on.
func newMatch(text []byte, from, start, length int64) *envs.Match {
	clipped := int64(len(text)) < length
	if from+int64(len(text)) < length {
		text = wholeAtEnd(text)
	}
	if from > 0 {
		text = wholeAtStart(text)
	}
	return &envs.Match{Column: start + 1, Text: string(text), Clipped: clipped}
}

// wholeAtStart drops the partial character that a cut has left at the start of text.
func wholeAtStart(text []byte) []byte {
	for i := range min(len(text), utf8.UTFMax) {
		if utf8.RuneStart(text[i]) {
			return text[i:]
		}
	}
	return text
}

// wholeAtEnd drops the partial character that a cut has left at the end of text.
func wholeAtEnd(text []byte) []byte {
	for i := max(len(text)-utf8.UTFMax+1, 0); i < len(text); i++ {
		if !utf8.FullRune(text[i:]) {
			return text[:i]
		}
	}
	return text
}
