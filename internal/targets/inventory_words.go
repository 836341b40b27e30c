package targets

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// splitHostLine splits a line that starts with a host into words. Quotes and backslashes
// work much as in a shell, but a "#" starts a comment even in the middle of a word.
func splitHostLine(line string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote byte
	inWord := false
	for i := 0; i < len(line) && (quote != 0 || line[i] != '#'); i++ {
		c := line[i]
		isBlank := quote == 0 && (c == ' ' || c == '\t')
		switch {
		case isBlank && inWord:
			words = append(words, word.String())
			word.Reset()
		case isBlank:
		case c == '\\' && quote != '\'':
			i++
			if i == len(line) {
				return nil, errors.New("the line ends in a backslash, but a host cannot go on to the next line")
			}
			if quote == '"' && line[i] != '"' && line[i] != '\\' {
				word.WriteByte(c)
			}
			word.WriteByte(line[i])
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		default:
			word.WriteByte(c)
		}
		inWord = !isBlank
	}

	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	if inWord {
		words = append(words, word.String())
	}
	if !utf8.ValidString(strings.Join(words, " ")) {
		return nil, errNotUTF8
	}
	return words, nil
}

// splitPort splits "host:port" or "[address]:port". The port is "" if there is none.
func splitPort(pattern string) (host, port string) {
	colon := strings.LastIndexByte(pattern, ':')
	number, err := strconv.ParseUint(pattern[colon+1:], 10, 32)
	if colon < 0 || err != nil {
		return pattern, ""
	}
	host = pattern[:colon]
	port = strconv.FormatUint(number, 10)
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") && !strings.Contains(host[1:], "[") {
		return host[1 : len(host)-1], port
	}

	// A colon outside the ranges makes the whole an IPv6 address.
	for piece := range strings.SplitSeq(host, "]") {
		if outside, _, _ := strings.Cut(piece, "["); strings.Contains(outside, ":") {
			return pattern, ""
		}
	}
	return host, port
}

// expandInventoryRanges calls add with done followed by each expansion of rest, in which
// a range is [FIRST:LAST] or [FIRST:LAST:STEP], of numbers or of letters.
func expandInventoryRanges(done, rest string, add func(name string) error) error {
	before, after, found := strings.Cut(rest, "[")
	if !found {
		return add(done + rest)
	}
	inside, after, closed := strings.Cut(after, "]")
	if !closed {
		return errors.New("a bracket is not closed")
	}
	r, ok := parseInventoryRange(inside)
	if !ok {
		return fmt.Errorf("[%.100s] is not a range as an inventory has them: write [01:20], [1:9:2] or [a:f]", inside)
	}
	for n := r.first; n <= r.last; n += r.step {
		if err := expandInventoryRanges(done+before+r.format(n), after, add); err != nil {
			return err
		}
	}
	return nil
}

// rangeLetters is the order in which a range counts letters.
const rangeLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

type inventoryRange struct {
	first, last, step uint64
	width             int  // to which numbers are padded with zeros
	ofLetters         bool // whether the bounds are positions in rangeLetters
}

func parseInventoryRange(s string) (r inventoryRange, ok bool) {
	low, rest, _ := strings.Cut(s, ":")
	high, step, hasStep := strings.Cut(rest, ":")
	r.step = 1
	if hasStep {
		r.step, _ = strconv.ParseUint(step, 10, 32) // What is not a number gives zero.
	}
	if r.step == 0 {
		return r, false
	}

	firstLetter := strings.Index(rangeLetters, low)
	lastLetter := strings.Index(rangeLetters, high)
	if len(low) == 1 && len(high) == 1 && firstLetter >= 0 && lastLetter >= firstLetter {
		r.first = uint64(firstLetter)
		r.last = uint64(lastLetter)
		r.ofLetters = true
		return r, true
	}

	if len(low) > 1 && low[0] == '0' {
		r.width = len(low)
	}
	var firstErr, lastErr error
	r.first, firstErr = strconv.ParseUint(cmp.Or(low, "0"), 10, 32)
	r.last, lastErr = strconv.ParseUint(high, 10, 32)
	return r, firstErr == nil && lastErr == nil && r.first <= r.last && (r.width == 0 || r.width == len(high))
}

func (r inventoryRange) format(n uint64) string {
	if r.ofLetters {
		return rangeLetters[n : n+1]
	}
	return fmt.Sprintf("%0*d", r.width, n)
}
