// Package targets reads the ways in which a command line names machines: lists such
// as "web[01-20],db1" and "@FILE", locations such as "host:path", and the aliases
// of an ssh_config file.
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

const scheme = "ssh://"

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
	added int // counts repeats too, so that a list of endless repeats is refused
}

// addList adds the items of a list. A list inside a file may not name another file.
func (e *expansion) addList(list string, filesAllowed bool) error {
	afterPath := false
	for _, item := range splitItems(list) {
		item = strings.TrimSpace(item)
		address, isURL := strings.CutPrefix(item, scheme)
		if afterPath && !isURL {
			return fmt.Errorf("%q may be a host or the rest of a path: write ssh://%s, or %%2C for a comma in the path",
				item, item)
		}
		afterPath = isURL && strings.Contains(address, "/")

		var err error
		if file, isFile := strings.CutPrefix(item, "@"); isFile && filesAllowed {
			err = e.addFile(file)
		} else {
			err = e.addRanges("", item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// splitItems splits a list at the commas that are not in brackets.
func splitItems(list string) []string {
	inBrackets := false
	return strings.FieldsFunc(list, func(r rune) bool {
		switch r {
		case '[':
			inBrackets = true
		case ']':
			inBrackets = false
		}
		return r == ',' && !inBrackets
	})
}

func (e *expansion) addFile(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if strings.Contains(string(content), "\x00") {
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
			// Numbers are padded with zeros to the width of the lower bound.
			prefix := fmt.Sprintf("%s%s%0*d", done, before, len(low), n)
			if err := e.addRanges(prefix, after); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *expansion) add(name string) error {
	e.added++
	if name != "" && !e.seen[name] {
		e.seen[name] = true
		e.names = append(e.names, name)
	}
	if len(e.names) > Max || e.added > 100*Max {
		return errTooMany
	}
	return nil
}
