package script

import (
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/targets"
)

// readInventory is wf.inventory.
func readInventory(c call) (starlark.Value, error) {
	var path string
	group := "all"
	if err := c.unpack("path", &path, "group??", &group); err != nil {
		return nil, err
	}
	if group == "" { // An argument that came out empty must not pick every host.
		return nil, hint.With(fmt.Errorf("%s: the group is empty", c.name), `for every host, give "all" or None`)
	}
	hosts, err := targets.Inventory(path, group)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.name, err)
	}
	values := make([]starlark.Value, len(hosts))
	for i, host := range hosts {
		values[i] = newHostValue(host)
	}
	return starlark.NewList(values), nil
}

// hostValue is a host of an inventory as a script sees it. It prints as its name, so that
// wf.each knows it again after its variables have changed, and writes none of them to the record.
type hostValue struct {
	host   targets.Host
	fields starlark.StringDict
}

func newHostValue(host targets.Host) *hostValue {
	vars := starlark.NewDict(len(host.Vars))
	for _, name := range slices.Sorted(maps.Keys(host.Vars)) {
		// SetKey cannot fail, since the dict is not frozen and a string can be hashed.
		_ = vars.SetKey(starlark.String(name), variableValue(host.Vars[name]))
	}
	var target starlark.Value = starlark.None
	if host.Unusable == nil {
		target = starlark.String(host.Target)
	}
	return &hostValue{host: host, fields: starlark.StringDict{
		"name":   starlark.String(host.Name),
		"target": target,
		"groups": stringList(host.Groups),
		"vars":   vars,
	}}
}

func (h *hostValue) String() string        { return h.host.Name }
func (h *hostValue) Type() string          { return "host" }
func (h *hostValue) Freeze()               { h.fields.Freeze() }
func (h *hostValue) Truth() starlark.Bool  { return true }
func (h *hostValue) Hash() (uint32, error) { return starlark.String(h.host.Name).Hash() }
func (h *hostValue) AttrNames() []string   { return h.fields.Keys() }

func (h *hostValue) Attr(name string) (starlark.Value, error) { return h.fields[name], nil }

// CompareSameType orders hosts by name, and makes one host equal to itself in another group.
func (h *hostValue) CompareSameType(op syntax.Token, other starlark.Value, depth int) (bool, error) {
	return starlark.CompareDepth(op, h.identity(), other.(*hostValue).identity(), depth)
}

func (h *hostValue) identity() starlark.String {
	return starlark.String(h.host.Name + " " + h.host.Target)
}

// targetArg is an argument that is a target, or a host of an inventory.
type targetArg string

func (t *targetArg) Unpack(value starlark.Value) error {
	switch v := value.(type) {
	case starlark.String:
		*t = targetArg(v)
		return nil
	case *hostValue:
		*t = targetArg(v.host.Target)
		return v.host.Unusable
	}
	return fmt.Errorf("got %s, want string or host", value.Type())
}
