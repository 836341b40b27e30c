package targets

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Every inventory has these two groups. The second holds the hosts that are in no other.
const (
	allGroup  = "all"
	ungrouped = "ungrouped"
)

// An inventory is what an Ansible inventory says.
type inventory struct {
	hosts  []*member // in the order of their first mention
	groups map[string]*group
}

// A member is a host with only what its own lines say.
type member struct {
	name   string
	origin string
	groups []*group
	vars   variables
}

type group struct {
	name     string
	origin   string // of its first mention
	declared bool   // whether it has a section of hosts or of children
	parents  []parent
	vars     variables
	priority int
	depth    int  // the length of the longest chain of parents up to "all"
	visiting bool // whether its depth is being measured
}

// A parent is a group that holds another, and the line that says so.
type parent struct {
	group  *group
	origin string
}

// checkGroups refuses a group that is never declared or that holds itself, and sets each group's depth.
func (inv *inventory) checkGroups() error {
	for _, name := range slices.Sorted(maps.Keys(inv.groups)) {
		g := inv.groups[name]
		if !g.declared {
			return fmt.Errorf("%s: there is no section [%s] or [%[2]s:children]", g.origin, name)
		}
		if err := g.measure(); err != nil {
			return err
		}
	}
	return nil
}

func (g *group) measure() error {
	if g.depth > 0 || g.name == allGroup {
		return nil
	}
	g.visiting = true
	deepest := 0
	for _, p := range g.parents {
		if p.group.visiting {
			return fmt.Errorf("%s: the group %s would hold itself", p.origin, g.name)
		}
		if err := p.group.measure(); err != nil {
			return err
		}
		deepest = max(deepest, p.group.depth)
	}
	g.visiting = false
	g.depth = deepest + 1
	return nil
}

// resolve returns a host with all that it gets from its groups.
func (inv *inventory) resolve(m *member) Host {
	host := Host{Name: m.name, Origin: m.origin, Vars: map[string]string{}}
	vars := variables{}
	for _, g := range inv.groupsOf(m) {
		vars.override(g.vars)
		if g.name != allGroup {
			host.Groups = append(host.Groups, g.name)
		}
	}
	vars.override(m.vars)
	slices.Sort(host.Groups)

	for name, v := range vars {
		host.Vars[name] = v.value
	}
	host.Target, host.Unusable = vars.target(m.name)
	if m.name == "local" && host.Target != "local" {
		host.Target = ""
		host.Unusable = fmt.Errorf("%s: local means this machine: rename the host, or set ansible_connection=local",
			m.origin)
	}
	return host
}

// groupsOf returns every group that a host is in. The variables of each override those of the ones before.
func (inv *inventory) groupsOf(m *member) []*group {
	pending := append([]*group{inv.groups[allGroup]}, m.groups...)
	if len(m.groups) == 0 {
		pending = append(pending, inv.groups[ungrouped])
	}
	found := map[*group]bool{}
	for len(pending) > 0 {
		g := pending[0]
		pending = pending[1:]
		if found[g] {
			continue
		}
		found[g] = true
		for _, p := range g.parents {
			pending = append(pending, p.group)
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.priority, b.priority), cmp.Compare(a.name, b.name))
	})
}
