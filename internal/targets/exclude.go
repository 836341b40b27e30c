package targets

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An exclusion is an item that starts with "!". It applies to its whole list.
type exclusion struct {
	item  string
	names []string
	// mustMatch is set for names typed in the list itself, where a slip would otherwise
	// send a command to the very host that was to be spared.
	mustMatch bool
}

// exclude records an item, given without its "!", whose hosts are left out.
func (e *expansion) exclude(item, origin string) error {
	if item == "" {
		return errors.New(`"!" needs a name after it`)
	}
	named := expansion{mentions: e.mentions}
	if err := named.addItem(item, origin); err != nil {
		return err
	}
	e.mentions = named.mentions

	x := exclusion{item: item, mustMatch: origin == "" && !strings.HasPrefix(item, "@")}
	for _, host := range named.hosts {
		x.names = append(x.names, host.Name)
	}
	e.exclusions = append(e.exclusions, x)
	return nil
}

// remaining returns the hosts that no exclusion covers.
func (e *expansion) remaining() ([]Host, error) {
	if len(e.exclusions) == 0 {
		return e.hosts, nil
	}
	known := map[string]bool{}
	for _, host := range slices.Concat(e.hosts, e.unpicked) {
		for _, name := range host.knownAs() {
			known[name] = true
		}
	}

	excluded := map[string]bool{}
	for _, x := range e.exclusions {
		if x.mustMatch && !slices.ContainsFunc(x.names, func(name string) bool { return known[name] }) {
			return nil, fmt.Errorf("%q matches no host of the list: check its spelling, or remove it", "!"+x.item)
		}
		for _, name := range x.names {
			excluded[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(e.hosts), func(host Host) bool {
		return slices.ContainsFunc(host.knownAs(), func(name string) bool { return excluded[name] })
	}), nil
}

// knownAs returns the words by which an exclusion may name the host.
func (h Host) knownAs() []string {
	return append([]string{h.Name, machineOf(h.Name)}, h.Groups...)
}

// machineOf returns a target without its scheme, user, port and path.
func machineOf(target string) string {
	authority, isURL := strings.CutPrefix(target, scheme)
	if isURL {
		authority, _, _ = strings.Cut(authority, "/")
	}
	machine := authority[strings.LastIndexByte(authority, '@')+1:]
	if colon := colonIndex(machine); colon >= 0 && !isIPv6(machine) {
		machine = machine[:colon]
	}
	return strings.Trim(machine, "[]")
}
