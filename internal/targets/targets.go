// Package targets expands lists of targets: "web[01-20],db1" and "@FILE".
package targets

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Max is how many targets a list may hold.
const Max = 10_000

var errTooMany = fmt.Errorf("it stands for more than %d targets", Max)

// Expand returns the targets of a list, in order and without repeats.
func Expand(list string) ([]string, error) {
	e := expansion{seen: map[string]bool{}}
	err := e.addList(list, true)
	if err == nil && len(e.names) == 0 {
		err = errors.New("it names none")
	}
	if err != nil {
		return nil, fmt.Errorf("bad list of targets %.100q: %w", list, err)
	}
	return e.names, nil
}

type expansion struct {
	names []string
	seen  map[string]bool
	steps int
}

func (e *expansion) addList(list string, filesAllowed bool) error {
	inBrackets, afterPath := false, false
	for _, item := range strings.FieldsFunc(list, func(r rune) bool {
		inBrackets = r == '[' || inBrackets && r != ']'
		return r == ',' && !inBrackets
	}) {
		item = strings.TrimSpace(item)
		address, isURL := strings.CutPrefix(item, "ssh://")
		if afterPath && !isURL {
			return fmt.Errorf("%q may be a host or the rest of a path: write ssh://%s, or %%2C for a comma in the path", item, item)
		}
		afterPath = isURL && strings.Contains(address, "/")
		add := func() error { return e.addRanges("", item) }
		if file, isFile := strings.CutPrefix(item, "@"); isFile && filesAllowed {
			add = func() error { return e.addFile(file) }
		}
		if err := add(); err != nil {
			return err
		}
	}
	return nil
}

func (e *expansion) addFile(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	} else if strings.Contains(string(content), "\x00") {
		return fmt.Errorf("%s is in UTF-16, or is not text: save it as UTF-8", path)
	}
	text := strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(content))
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if err := e.addList(line, false); err != nil {
			return fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	return nil
}

// addRanges adds done followed by each expansion of rest.
func (e *expansion) addRanges(done, rest string) error {
	before, after, found := strings.Cut(rest, "[")
	inside, after, closed := strings.Cut(after, "]")
	switch {
	case !found:
		return e.add(done + rest)
	case !closed:
		return errors.New("a bracket is not closed")
	case strings.Contains(inside, ":"): // an address
		return e.addRanges(done+before+"["+inside+"]", after)
	}
	for part := range strings.SplitSeq(inside, ",") {
		low, high, isRange := strings.Cut(strings.TrimSpace(part), "-")
		if !isRange {
			high = low
		}
		first, firstErr := strconv.ParseUint(low, 10, 32)
		last, lastErr := strconv.ParseUint(high, 10, 32)
		if firstErr != nil || lastErr != nil || first > last {
			return fmt.Errorf("[%s] is not a range such as [01-20] or [1,3-5]", inside)
		}
		for n := first; n <= last; n++ {
			if err := e.addRanges(fmt.Sprintf("%s%s%0*d", done, before, len(low), n), after); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *expansion) add(name string) error {
	if e.steps++; name != "" && !e.seen[name] {
		e.seen[name], e.names = true, append(e.names, name)
	}
	if len(e.names) > Max || e.steps > 100*Max {
		return errTooMany
	}
	return nil
}
