package mcpserver

import (
	"slices"
	"strings"

	"github.com/awf/awf/internal/text"
)

// An edit's result shows this many lines on each side of a change, this many
// lines in all, and this many bytes of each.
const (
	excerptContext   = 2
	excerptLines     = 60
	excerptLineBytes = 200
)

// byteRange is a part of a text. It excludes its end.
type byteRange struct{ start, end int }

// changes holds the parts of a text that edits have written, in order and apart from each other.
type changes struct {
	parts []byteRange
	// incomplete says that there were more parts than can be shown.
	incomplete bool
}

// add records that removed bytes from start on have given way to added bytes.
func (c *changes) add(start, removed, added int) {
	growth := added - removed
	part := byteRange{start: start, end: start + added}
	first, _ := slices.BinarySearchFunc(c.parts, start, func(p byteRange, at int) int { return p.end - at })
	next := first
	for ; next < len(c.parts) && c.parts[next].start <= start+removed; next++ {
		part.start = min(part.start, c.parts[next].start)
		part.end = max(part.end, c.parts[next].end+growth)
	}
	for i := next; i < len(c.parts); i++ {
		c.parts[i].start += growth
		c.parts[i].end += growth
	}
	c.parts = slices.Replace(c.parts, first, next, part)
	if len(c.parts) > excerptLines {
		c.parts = c.parts[:excerptLines]
		c.incomplete = true
	}
}

// show returns the changed lines of content and their neighbours, numbered as read does.
func (c *changes) show(content string) string {
	if content == "" {
		return "[The file is empty.]"
	}
	// An excerpt is small enough for every client.
	p := page{maxBytes: codexPageBytes}
	end := 0         // where the last line on the page ends
	next := int64(1) // the number of the line after it
	for _, part := range c.parts {
		wanted := withNeighbours(content, part)
		if wanted.start > end {
			if end > 0 {
				p.add("   ...")
			}
			next += int64(strings.Count(content[end:wanted.start], "\n"))
			end = wanted.start
		}
		for line := range strings.Lines(content[end:max(end, wanted.end)]) {
			if p.lines >= excerptLines || !p.add(shortened(numbered(next, []byte(line)))) {
				p.note("For the rest, read with offset=%d.", next)
				return p.text.String()
			}
			end += len(line)
			next++
		}
	}
	if c.incomplete {
		p.note("Not all the changes are shown.")
	}
	return p.text.String()
}

// withNeighbours widens a part of content to whole lines, and by the context on each side.
func withNeighbours(content string, part byteRange) byteRange {
	start := part.start + 1
	end := max(part.end-1, part.start)
	for range excerptContext + 1 {
		start = strings.LastIndexByte(content[:max(start-1, 0)], '\n') + 1
		line, _, _ := strings.Cut(content[end:], "\n")
		end = min(end+len(line)+1, len(content))
	}
	return byteRange{start: start, end: end}
}

func shortened(line string) string {
	if len(line) <= excerptLineBytes {
		return line
	}
	return string(text.Head([]byte(line), excerptLineBytes, 0)) + " [the line goes on]"
}
