package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/awf/awf/internal/hint"
)

// unknown explains words that name no command.
func (a *App) unknown(words []string) error {
	typed := words[0]
	among := a.Commands
	topic := ""
	if group := a.group(typed); len(group) > 0 {
		among = group
		topic = " " + typed
		if len(words) == 1 {
			return hint.With(Usagef("%q needs a subcommand", typed), "see '%s help%s'", a.Name, topic)
		}
		typed += " " + words[1]
	}
	var names []string
	for _, command := range among {
		first, _, _ := strings.Cut(command.Name, " ")
		if topic != "" {
			first = command.Name
		}
		names = append(names, first)
	}
	err := Usagef("unknown command %q", typed)
	if name := nearest(typed, names); name != "" {
		return hint.With(err, "did you mean '%s %s'?", a.Name, name)
	}
	if strings.HasPrefix(typed, "-") {
		return hint.With(err, "flags go after the command; see '%s help'", a.Name)
	}
	return hint.With(err, "see '%s help%s'", a.Name, topic)
}

func flagError(flags *pflag.FlagSet, err error) error {
	if e, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return Usagef("--%s: %w", e.GetFlag().Name, e.Unwrap())
	}
	if e, ok := errors.AsType[*pflag.NotExistError](err); ok && e.GetSpecifiedShortnames() == "" {
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if name := nearest(e.GetSpecifiedName(), names); name != "" {
			return hint.With(Usage(err), "did you mean --%s?", name)
		}
	}
	return Usage(err)
}

// nearest returns the name that typed is most likely a slip for, or "".
func nearest(typed string, names []string) string {
	typed = strings.ToLower(typed)
	best, least := "", min(2, len(typed)/3)+1
	for _, name := range names {
		d := distance(typed, name)
		if len(typed) > 1 && (strings.HasPrefix(name, typed) || strings.HasPrefix(typed, name)) {
			d = min(d, 1)
		}
		if d < least {
			best, least = name, d
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps that make a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				d[i][j] = d[i-1][j-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
