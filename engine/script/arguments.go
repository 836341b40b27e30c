package script

import (
	"fmt"
	"io/fs"
	"time"

	"go.starlark.net/starlark"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// The types in this file implement [starlark.Unpacker]. Each checks and converts one kind of argument.

// durationArg is an argument such as "90s".
type durationArg time.Duration

func (d *durationArg) Unpack(v starlark.Value) error {
	s, ok := v.(starlark.String)
	if !ok {
		return fmt.Errorf(`got %s, want a duration such as "90s"`, v.Type())
	}
	parsed, err := text.ParseDuration(string(s))
	*d = durationArg(parsed)
	return err
}

// dataArg is an argument that is a string or bytes.
type dataArg string

func (d *dataArg) Unpack(v starlark.Value) error {
	switch v := v.(type) {
	case starlark.String:
		*d = dataArg(v)
	case starlark.Bytes:
		*d = dataArg(v)
	default:
		return fmt.Errorf("got %s, want string or bytes", v.Type())
	}
	return nil
}

// variablesArg is an argument that is a dict of strings.
type variablesArg map[string]string

func (m *variablesArg) Unpack(v starlark.Value) error {
	dict, ok := v.(*starlark.Dict)
	if !ok {
		return fmt.Errorf("got %s, want dict", v.Type())
	}
	*m = variablesArg{}
	for key, value := range dict.Entries() {
		name, nameOK := starlark.AsString(key)
		content, contentOK := starlark.AsString(value)
		if !nameOK || !contentOK {
			return fmt.Errorf("got %s: %s, want two strings", key, value.Type())
		}
		(*m)[name] = content
	}
	return nil
}

// modeArg is an argument that holds permissions.
type modeArg fs.FileMode

func (m *modeArg) Unpack(v starlark.Value) error {
	mode, err := starlark.AsInt32(v)
	if err != nil || mode < 1 || mode > int(fs.ModePerm) {
		return fmt.Errorf("got %s, want permissions from 0o001 to 0o777", v)
	}
	*m = modeArg(mode)
	return nil
}

// wordsArg is an argument that is a string or a list of them.
type wordsArg []string

func (w *wordsArg) Unpack(v starlark.Value) error {
	items, ok := v.(starlark.Iterable)
	if !ok {
		items = starlark.Tuple{v}
	}
	for item := range starlark.Elements(items) {
		word, ok := starlark.AsString(item)
		if !ok {
			return fmt.Errorf("got %s, want a string or a list of strings", item.Type())
		}
		*w = append(*w, word)
	}
	return nil
}

// commandArg is an argument that is a script or a list of words.
type commandArg envs.Command

func (c *commandArg) Unpack(v starlark.Value) error {
	if script, ok := starlark.AsString(v); ok {
		c.Script = script
		return nil
	}
	switch v.(type) {
	case *starlark.List, starlark.Tuple:
	default:
		return fmt.Errorf("got %s, want a script or a list of words", v.Type())
	}
	for item := range starlark.Elements(v.(starlark.Iterable)) {
		var word dataArg
		if err := word.Unpack(item); err != nil {
			return fmt.Errorf("word %d: %w", len(c.Argv), err)
		}
		c.Argv = append(c.Argv, string(word))
	}
	return nil
}

// sudoArg is an argument that is True for root, False, or the name of a user.
type sudoArg struct {
	root bool
	user string
}

func (s *sudoArg) Unpack(v starlark.Value) error {
	if root, ok := v.(starlark.Bool); ok {
		s.root = bool(root)
		return nil
	}
	s.user, _ = starlark.AsString(v)
	if s.user == "" {
		return fmt.Errorf("got %s, want True, False or the name of a user", v)
	}
	return nil
}

// limitArg is an argument that says how many may run at once.
type limitArg int

func (l *limitArg) Unpack(v starlark.Value) error {
	limit, err := starlark.AsInt32(v)
	if err != nil || limit < 1 {
		return fmt.Errorf("got %s, want a number above 0", v)
	}
	*l = limitArg(limit)
	return nil
}

// waitArg is a timeout for which zero means not waiting. The engine takes zero to mean waiting
// for ever, so zero is stored as one nanosecond.
type waitArg time.Duration

func (w *waitArg) Unpack(v starlark.Value) error {
	err := (*durationArg)(w).Unpack(v)
	*w = max(*w, waitArg(time.Nanosecond))
	return err
}
