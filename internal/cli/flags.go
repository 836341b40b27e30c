package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf/internal/duration"
)

const headingKey = "heading"

// NewSection returns an empty set for flags that help lists under one heading.
func NewSection(heading string) *pflag.FlagSet {
	section := pflag.NewFlagSet(heading, pflag.ContinueOnError)
	section.SortFlags = false
	return section
}

// AddSection adds shared flags to a command's own, which must be declared first:
// where the command has taken a letter, the shared flag keeps only its long name.
func AddSection(flags, section *pflag.FlagSet) {
	section.VisitAll(func(f *pflag.Flag) {
		if flags.ShorthandLookup(f.Shorthand) != nil {
			f.Shorthand = ""
		}
		f.Annotations = map[string][]string{headingKey: {section.Name()}}
		flags.AddFlag(f)
	})
}

// Duration is a flag's value, such as "90s" or "1d".
type Duration time.Duration

func (d *Duration) Type() string { return "duration" }

func (d *Duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (d *Duration) Set(s string) error {
	parsed, err := duration.Parse(s)
	*d = Duration(parsed)
	return err
}

// Variables is the value of a repeated NAME=VALUE flag.
type Variables map[string]string

func (v *Variables) Type() string   { return "variable" }
func (v *Variables) String() string { return "" }

func (v *Variables) Set(s string) error {
	name, value, ok := strings.Cut(s, "=")
	if !ok || name == "" {
		return fmt.Errorf("%q is not NAME=VALUE", s)
	}
	if *v == nil {
		*v = Variables{}
	}
	(*v)[name] = value
	return nil
}
