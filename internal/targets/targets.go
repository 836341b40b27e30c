// Package targets reads the ways in which a command line names machines: lists such
// as "web[01-20],!web07" and "@FILE", Ansible's INI inventories, locations such as
// "host:path", and the aliases of an ssh_config file.
package targets

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/awf/awf/internal/hint"
)

// Max is how many targets a list may hold.
const Max = 10_000

// maxMentions is how often a list or an inventory may name a host, counting repeats.
const maxMentions = 100 * Max

const scheme = "ssh://"

var (
	errTooMany = fmt.Errorf("it stands for more than %d targets", Max)
	errNone    = errors.New("it names none")
)

// A Host is one entry of a list.
type Host struct {
	// Name is what output calls the host. No two hosts of a list have the same.
	Name string
	// Target is what to connect to. It differs from Name only for a host of an inventory.
	Target string
	// Unusable says why Target is empty: the inventory asks for a connection that awf cannot make.
	Unusable error
	// Origin is the "FILE:LINE" that first names the host, or "" if no file does.
	Origin string
	// Groups holds, sorted, the groups that the host is in, directly or not, except for "all".
	Groups []string
	// Vars holds the variables of the host and its groups, as the inventory spells their values.
	Vars map[string]string
}

// Hosts returns the hosts of a list, in order and without repeats. None is Unusable.
func Hosts(list string) ([]Host, error) {
	hosts, err := usableHosts(list)
	if err != nil {
		return nil, fmt.Errorf("bad list of targets %.100q: %w", list, err)
	}
	return hosts, nil
}

func usableHosts(list string) ([]Host, error) {
	var e expansion
	if err := e.addList(list, ""); err != nil {
		return nil, err
	}
	hosts, err := e.remaining()
	switch {
	case err != nil:
		return nil, err
	case len(e.hosts) == 0 && e.emptyFile != "":
		return nil, hint.With(errNone,
			"%s holds no targets; if --failed-to wrote it, none failed, and there is nothing to retry", e.emptyFile)
	case len(e.hosts) == 0:
		return nil, errNone
	case len(hosts) == 0:
		return nil, errors.New("it leaves out all that it names")
	}
	for _, host := range hosts {
		if host.Unusable != nil {
			return nil, host.Unusable
		}
	}
	return hosts, nil
}

// Expand returns what to connect to for the hosts of a list, in order and without repeats.
func Expand(list string) ([]string, error) {
	hosts, err := Hosts(list)
	var found []string
	seen := map[string]bool{}
	for _, host := range hosts {
		if !seen[host.Target] {
			seen[host.Target] = true
			found = append(found, host.Target)
		}
	}
	return found, err
}

// An expansion collects the items of one list, or of one file that holds a list.
type expansion struct {
	hosts      []Host
	positions  map[string]int // by name
	exclusions []exclusion
	unpicked   []Host // the hosts that an inventory has outside the group that was asked for
	mentions   int
	emptyFile  string // the last file that held no host at all, or ""
}

// addList adds the items of a list. Its origin is "" unless it is a line of a file,
// which may not name another file.
func (e *expansion) addList(list, origin string) error {
	afterPath := false
	for _, item := range splitItems(list) {
		item, excluded := strings.CutPrefix(strings.TrimSpace(item), "!")
		address, isURL := strings.CutPrefix(item, scheme)
		if afterPath && !isURL && !excluded {
			return fmt.Errorf("%q may be a host or the rest of a path: write ssh://%s, or %%2C for a comma in the path",
				item, item)
		}
		afterPath = isURL && strings.Contains(address, "/")

		add := e.addItem
		if excluded {
			add = e.exclude
		}
		if err := add(item, origin); err != nil {
			return err
		}
	}
	return nil
}

func (e *expansion) addItem(item, origin string) error {
	word, isFile := strings.CutPrefix(item, "@")
	if !isFile || origin != "" {
		return expandRanges("", item, func(name string) error {
			return e.add(Host{Name: name, Target: name, Origin: origin})
		})
	}

	path, group := splitGroup(word)
	picked, unpicked, err := readFile(path, group)
	if err != nil {
		return err
	}
	if len(picked) == 0 && len(unpicked) == 0 {
		e.emptyFile = path
	}
	e.unpicked = slices.Concat(e.unpicked, unpicked)
	for _, host := range picked {
		if err := e.add(host); err != nil {
			return err
		}
	}
	return nil
}

func (e *expansion) add(host Host) error {
	e.mentions++
	position, repeated := e.positions[host.Name]
	if repeated && e.hosts[position].Target != host.Target {
		return fmt.Errorf("%s stands for both %s and %s", host.Name, e.hosts[position].Target, host.Target)
	}
	if host.Name != "" && !repeated {
		if e.positions == nil {
			e.positions = map[string]int{}
		}
		e.positions[host.Name] = len(e.hosts)
		e.hosts = append(e.hosts, host)
	}
	if len(e.hosts) > Max || e.mentions > maxMentions {
		return errTooMany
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

// expandRanges calls add with done followed by each expansion of rest.
func expandRanges(done, rest string, add func(name string) error) error {
	before, after, found := strings.Cut(rest, "[")
	inside, after, closed := strings.Cut(after, "]")
	switch {
	case !found:
		return add(done + rest)
	case !closed:
		return errors.New("a bracket is not closed")
	case strings.Contains(inside, ":"): // an address
		return expandRanges(done+before+"["+inside+"]", after, add)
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
			if err := expandRanges(prefix, after, add); err != nil {
				return err
			}
		}
	}
	return nil
}
