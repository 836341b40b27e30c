package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf/internal/text"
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
	parsed, err := text.ParseDuration(s)
	*d = Duration(parsed)
	return err
}

// Size is a flag's value, such as "512", "100M" or "1G".
type Size int64

func (s *Size) Type() string   { return "size" }
func (s *Size) String() string { return strconv.FormatInt(int64(*s), 10) }

func (s *Size) Set(text string) error {
	digits := strings.TrimSuffix(strings.ToUpper(text), "B")
	digits = strings.TrimSuffix(digits, "I")
	shift := 0
	if i := strings.IndexAny(digits, "KMGT"); i >= 0 && i == len(digits)-1 {
		shift = 10 * (1 + strings.IndexByte("KMGT", digits[i]))
		digits = digits[:i]
	}
	n, err := strconv.ParseUint(digits, 10, 62-shift)
	if err != nil || n == 0 {
		return fmt.Errorf("%q is not a size such as 100M or 1G", text)
	}
	*s = Size(n << shift)
	return nil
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
