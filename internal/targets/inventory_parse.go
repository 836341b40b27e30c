package targets

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/awf/awf/internal/lazy"
)

// isInventoryLine reports whether a line has a form that only an inventory has. No list
// of valid targets holds such a line, so a file that is a list is never taken for an inventory.
func isInventoryLine(line string) bool {
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, ";") || line == "---" {
		return true
	}
	return slices.ContainsFunc(splitItems(line), func(item string) bool {
		item = strings.TrimSpace(item)
		if blank := strings.IndexAny(item, " \t"); blank >= 0 && strings.Contains(item[blank:], "=") {
			return true
		}
		if strings.Contains(item, "://") {
			return false
		}
		if strings.Contains(item, ":") { // This is a port, a range or a section, unless it is an address.
			return !isAddressPattern(strings.TrimPrefix(item, "!"))
		}
		inside, _, _ := strings.Cut(item, "]")
		return strings.HasPrefix(inside, "[") && strings.Trim(inside[1:], "0123456789,- \t") != ""
	})
}

// hostAndPort matches a line that holds only items such as "db1" and "db2:2222".
var hostAndPort = lazy.Regexp(`^(?:[^:;=\[\]]|\[[0-9, -]*\]|:[0-9]+\b|\[[\w:.]*::[\w:.]*\]:[0-9]+)*$`)

// marksInventory is like [isInventoryLine], except that NAME:PORT does not count. People write that in
// lists too, where an inventory's rules would make one host of two ports on the same machine.
func marksInventory(line string) bool {
	content, _, _ := strings.Cut(line, "#")
	isPortOnly := strings.Contains(content, ":") && hostAndPort().MatchString(content)
	return isInventoryLine(line) && !isPortOnly
}

// isAddressPattern reports whether an item of a list stands for IPv6 addresses, with or without a user.
func isAddressPattern(item string) bool {
	var first string
	_ = expandRanges("", item, func(name string) error { // The first name tells, and a bad range gives none.
		first = name
		return errTooMany
	})
	return isIPv6(strings.Trim(first[strings.LastIndexByte(first, '@')+1:], "[]"))
}

func isIPv6(s string) bool {
	address, err := netip.ParseAddr(s)
	return err == nil && address.Is6()
}

// An inventoryParser reads an inventory line by line.
type inventoryParser struct {
	*inventory
	section  *regexp.Regexp
	origin   string // the "FILE:LINE" being read
	current  *group
	kind     string // of the current section: "hosts", "children" or "vars"
	byName   map[string]*member
	mentions int
}

// parseInventory reads an Ansible inventory in INI form.
func parseInventory(path string, lines []string) (*inventory, error) {
	p := &inventoryParser{
		inventory: &inventory{groups: map[string]*group{}},
		section:   regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`),
		kind:      "hosts",
		byName:    map[string]*member{},
	}
	p.group(allGroup).declared = true
	p.current = p.group(ungrouped)
	p.current.declared = true

	for i, line := range lines {
		p.origin = fmt.Sprintf("%s:%d", path, i+1)
		if err := p.parseLine(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("%s: %w", p.origin, err)
		}
	}
	return p.inventory, p.checkGroups()
}

func (p *inventoryParser) parseLine(line string) error {
	if line == "" || line[0] == '#' || line[0] == ';' {
		return nil
	}
	if match := p.section.FindStringSubmatch(line); match != nil {
		return p.startSection(match[1], cmp.Or(match[2], "hosts"))
	}
	switch {
	case line[0] == '[' && line[len(line)-1] == ']':
		return fmt.Errorf("%.100q is not a section such as [web], [web:children] or [web:vars]", line)
	case p.kind == "children":
		return p.addChild(line)
	case p.kind == "vars":
		return p.setGroupVariable(line)
	}
	return p.addHosts(line)
}

// group returns the group with a name, which it creates at its first mention.
func (p *inventoryParser) group(name string) *group {
	if p.groups[name] == nil {
		p.groups[name] = &group{name: name, origin: p.origin, priority: 1, vars: variables{}}
	}
	return p.groups[name]
}

func (p *inventoryParser) startSection(name, kind string) error {
	if kind != "hosts" && kind != "children" && kind != "vars" {
		return fmt.Errorf("a section may end in :children or :vars, but not in :%.100s", kind)
	}
	if err := checkName(name); err != nil {
		return err
	}
	p.current = p.group(name)
	p.current.declared = p.current.declared || kind != "vars"
	p.kind = kind
	return nil
}

func (p *inventoryParser) addChild(line string) error {
	name, _, _ := strings.Cut(line, "#")
	name = strings.TrimSpace(name)
	if strings.ContainsAny(name, ":] \t") {
		return fmt.Errorf("%.100q is not the name of a group", name)
	}
	if err := checkName(name); err != nil {
		return err
	}
	if name == allGroup {
		return errors.New("the group all holds every other, so it cannot be a child")
	}
	child := p.group(name)
	child.parents = append(child.parents, parent{group: p.current, origin: p.origin})
	return nil
}

func (p *inventoryParser) setGroupVariable(line string) error {
	name, value, found := strings.Cut(line, "=")
	if !found {
		return fmt.Errorf("a line of [%s:vars] must be name=value", p.current.name)
	}
	if !utf8.ValidString(line) {
		return errNotUTF8
	}
	name = strings.TrimSpace(name)
	v := variable{value: strings.TrimSpace(value), origin: p.origin}
	if name != "ansible_group_priority" {
		p.current.vars[name] = v
		return nil
	}

	priority, err := strconv.Atoi(v.text())
	if err != nil {
		return errors.New("ansible_group_priority must be a whole number")
	}
	p.current.priority = priority
	return nil
}

func (p *inventoryParser) addHosts(line string) error {
	words, err := splitHostLine(line)
	if err != nil {
		return err
	}
	pattern := words[0]
	if pattern == "---" || strings.HasSuffix(pattern, ":") && !isIPv6(pattern) {
		return errors.New("this looks like YAML, and awf reads only inventories in INI form")
	}
	vars := variables{}
	for i, word := range words[1:] {
		name, value, found := strings.Cut(word, "=")
		if !found { // The word is not shown, since it may be a part of a password.
			return fmt.Errorf("word %d is not name=value: give each host a line, and quote a value with blanks", i+2)
		}
		vars[name] = variable{value: value, origin: p.origin}
	}

	if _, isLiteral := vars[targetVariable]; isLiteral {
		return p.addHost(pattern, "", vars)
	}
	pattern, port := splitPort(pattern)
	return expandInventoryRanges("", pattern, func(name string) error {
		if strings.ContainsAny(name, ":,=]") && !isIPv6(name) || strings.HasPrefix(name, "!") {
			return fmt.Errorf("%.100q is not a host of an inventory: write NAME or NAME:PORT, then name=value", name)
		}
		return p.addHost(name, port, vars)
	})
}

func (p *inventoryParser) addHost(name, port string, vars variables) error {
	if err := checkName(name); err != nil {
		return err
	}
	host := p.byName[name]
	if host == nil {
		host = &member{name: name, origin: p.origin, vars: variables{}}
		if port != "" { // As in Ansible, only the first mention of a host gives it a port in this way.
			host.vars["ansible_port"] = variable{value: port, origin: p.origin}
		}
		p.byName[name] = host
		p.hosts = append(p.hosts, host)
	}
	host.vars.override(vars)
	if p.current.name != allGroup && p.current.name != ungrouped {
		host.groups = append(host.groups, p.current)
	}

	p.mentions++
	if len(p.hosts) > Max || p.mentions > maxMentions {
		return errTooMany
	}
	return nil
}

var errNotUTF8 = errors.New("the line is not in UTF-8: save the file as UTF-8")

// checkName refuses a name of a host or group that could not be shown as it is.
func checkName(name string) error {
	if !utf8.ValidString(name) {
		return errNotUTF8
	}
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return fmt.Errorf("the name %.100q is empty, or has a blank or an unprintable character", name)
	}
	return nil
}
