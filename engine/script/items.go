package script

import (
	"fmt"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/engine/internal/nesting"
	"github.com/awf/awf/internal/hint"
)

// maxKeyShown is the length of the longest key that an error quotes.
const maxKeyShown = 80

// nameItems says how a later attempt knows each item of wf.each, whose list may have changed by
// then. An item is named by the way it prints, or by what key returns for it unless key is nil.
func nameItems(thread *starlark.Thread, values []starlark.Value, key starlark.Callable) ([]engine.Item, error) {
	if key != nil {
		return nameItemsByKey(thread, values, key)
	}

	items := make([]engine.Item, len(values))
	vague := make([]bool, len(values))
	count := map[string]int{}
	for i, value := range values {
		found, err := inspect(value)
		if err != nil {
			return nil, hint.With(fmt.Errorf("each: item %d has no name: %w", i, err), "name the items with key=")
		}
		name := value.String()
		items[i] = engine.Item{Name: name, FormerName: strings.NewReplacer(found.former...).Replace(name)}
		vague[i] = found.vague
		count[name]++
	}
	for i, value := range values {
		// The rest of an item such as ("lint", lambda: ...) names it, unless another prints alike.
		items[i].ByPosition = isNameless(value) || vague[i] && count[items[i].Name] > 1
	}
	return items, nil
}

func nameItemsByKey(thread *starlark.Thread, values []starlark.Value, key starlark.Callable) ([]engine.Item, error) {
	const advice = "key must return something that tells each item from the others, such as a string"
	items := make([]engine.Item, len(values))
	positions := map[string]int{}
	for i, value := range values {
		result, err := starlark.Call(thread, key, starlark.Tuple{value}, nil)
		if err != nil {
			return nil, err
		}
		found, err := inspect(result)
		if err != nil {
			return nil, hint.With(fmt.Errorf("each: the key of item %d is no name: %w", i, err), advice)
		}
		name := result.String()
		shown := name
		if len(name) > maxKeyShown {
			shown = "a long " + result.Type() // To cut it short could leave a part of a secret.
		}
		if found.vague || result == starlark.None {
			return nil, hint.With(fmt.Errorf("each: the key of item %d is %s, which is no name", i, shown), advice)
		}
		if first, repeated := positions[name]; repeated {
			return nil, hint.With(fmt.Errorf("each: items %d and %d have the same key, %s", first, i, shown), advice)
		}
		positions[name] = i
		items[i] = engine.Item{Name: name}
	}
	return items, nil
}

// isNameless reports whether the way a value prints says nothing of which value it is.
func isNameless(value starlark.Value) bool {
	switch v := value.(type) {
	case *starlark.Function:
		return v.Name() == "lambda" || v.NumFreeVars() > 0
	case *starlark.Builtin, *starlarkstruct.Module, opaque[*engine.Tool]:
		return true
	}
	return false
}

// An inspection is what has been found within an item.
type inspection struct {
	// vague says that a part of the item may print just as a different value does.
	vague bool
	// former holds pairs: how an agent or a participant prints, and how older records name it.
	former []string
	seen   map[starlark.Value]bool
}

// inspect looks through a value. It fails if the value is too deep or too large to print.
func inspect(value starlark.Value) (*inspection, error) {
	if err := checkPrintable(value); err != nil {
		return nil, err
	}
	found := &inspection{seen: map[starlark.Value]bool{}}
	return found, found.visit(value, 0)
}

func (n *inspection) visit(value starlark.Value, depth int) error {
	var parts []starlark.Value
	switch v := value.(type) {
	case opaque[*engine.Agent]:
		n.former = append(n.former, v.String(), v.Module.String())
	case opaque[partyArg]:
		n.former = append(n.former, v.String(), v.Module.String())
	case *starlark.Function:
		n.vague = true
	case starlark.Tuple:
		parts = v
	case *starlark.List, *starlark.Set, *starlark.Dict, *starlarkstruct.Struct:
		if !n.seen[v] {
			n.seen[v] = true
			parts = partsOf(v)
		}
	default:
		n.vague = n.vague || isNameless(v)
	}

	if len(parts) > 0 && depth == nesting.Max {
		return nesting.ErrTooDeep
	}
	for _, part := range parts {
		if err := n.visit(part, depth+1); err != nil {
			return err
		}
	}
	return nil
}
