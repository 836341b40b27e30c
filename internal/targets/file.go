package targets

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/awf/awf/internal/text"
)

// Inventory returns the hosts of a file, which holds an inventory or a list, in the order
// in which it first names them. Unless group is "", it returns only that group's.
func Inventory(path, group string) ([]Host, error) {
	picked, _, err := readFile(path, cmp.Or(group, allGroup))
	return picked, err
}

// Groups returns, sorted, the groups of an inventory. It is for suggestions, so it returns
// none for a file that cannot be read, or that reading might use up or block on.
func Groups(path string) []string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	lines, err := readLines(path)
	if err != nil || !slices.ContainsFunc(lines, isInventoryLine) {
		return nil
	}
	inv, err := parseInventory(path, lines)
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(inv.groups))
}

// Format returns the content of a file that reads as hosts with the same names and targets.
func Format(hosts []Host) string {
	isPlain := !slices.ContainsFunc(hosts, func(host Host) bool { return host.Name != host.Target })
	var content strings.Builder
	for _, host := range hosts {
		if isPlain {
			fmt.Fprintln(&content, host.Name)
		} else {
			fmt.Fprintf(&content, "%s %s=%s\n", text.Quote(host.Name), targetVariable, text.Quote(host.Target))
		}
	}
	return content.String()
}

// splitGroup splits "FILE:GROUP". A word that names a file as a whole has no group.
func splitGroup(word string) (path, group string) {
	colon := strings.LastIndexByte(word, ':')
	if _, err := os.Stat(word); err == nil || colon < 0 {
		return word, ""
	}
	// An empty group, as from an unset variable in a script, must not pick every host.
	if group = word[colon+1:]; group == "" || strings.ContainsAny(group, `/\`) {
		return word, ""
	}
	return word[:colon], group
}

// readFile returns the hosts of a file that are in group, and the others.
func readFile(path, group string) (picked, unpicked []Host, err error) {
	lines, err := readLines(path)
	if err != nil {
		return nil, nil, err
	}
	wantsAll := group == "" || group == allGroup
	isSign := isInventoryLine
	if group == "" {
		isSign = marksInventory
	}
	if wantsAll && !slices.ContainsFunc(lines, isSign) {
		picked, err = parseList(path, lines)
		return picked, nil, err
	}

	inv, err := parseInventory(path, lines)
	if err != nil {
		return nil, nil, err
	}
	if !wantsAll && inv.groups[group] == nil {
		names := strings.Join(slices.Sorted(maps.Keys(inv.groups)), ", ")
		return nil, nil, fmt.Errorf("%s has no group %q; it has %.500s", path, group, names)
	}
	for _, member := range inv.hosts {
		host := inv.resolve(member)
		if wantsAll || slices.Contains(host.Groups, group) {
			picked = append(picked, host)
		} else {
			unpicked = append(unpicked, host)
		}
	}
	return picked, unpicked, nil
}

func readLines(path string) ([]string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if slices.Contains(content, 0) {
		return nil, fmt.Errorf("%s is in UTF-16, or is not text: save it as UTF-8", path)
	}
	clean := strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(content))
	return strings.Split(clean, "\n"), nil
}

// parseList reads a file that has a list on each line.
func parseList(path string, lines []string) ([]Host, error) {
	var e expansion
	for i, line := range lines {
		origin := fmt.Sprintf("%s:%d", path, i+1)
		line, _, _ = strings.Cut(line, "#")
		if err := e.addList(line, origin); err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
	}
	return e.remaining()
}
