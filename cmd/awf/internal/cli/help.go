package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"
)

// Help describes the command or the group that words name, or with none the program.
func (a *App) Help(w io.Writer, words ...string) error {
	var page strings.Builder
	switch command, rest := a.find(words); {
	case len(words) == 0:
		fmt.Fprintf(&page, "%s\n\n", a.Summary)
		a.list(&page, a.Commands)
	case command != nil && len(rest) == 0:
		a.describe(&page, command)
	case command != nil:
		return Usagef("unexpected argument %q", rest[0])
	case len(words) == 1 && len(a.group(words[0])) > 0:
		a.list(&page, a.group(words[0]))
	default:
		return a.unknown(words)
	}
	_, err := io.WriteString(w, page.String())
	return err
}

func (a *App) list(page *strings.Builder, commands []*Command) {
	fmt.Fprintf(page, "Usage:\n  %s COMMAND [ARGUMENTS]\n\nCommands:\n", a.Name)
	table := tabwriter.NewWriter(page, 0, 0, 3, ' ', 0)
	for _, command := range commands {
		fmt.Fprintf(table, "  %s\t%s\n", command.Name, command.Summary)
	}
	_ = table.Flush() // A Builder does not fail.
	fmt.Fprintf(page, "\nRun '%s help COMMAND' for a command's flags and examples.\n", a.Name)
}

func (a *App) describe(page *strings.Builder, c *Command) {
	fmt.Fprintf(page, "%s.\n\nUsage:\n", c.Summary)
	for _, form := range c.Usage {
		fmt.Fprintf(page, "  %s %s %s\n", a.Name, c.Name, form)
	}
	if c.Details != "" {
		fmt.Fprintf(page, "\n%s\n", strings.TrimSpace(c.Details))
	}
	if len(c.Examples) > 0 {
		page.WriteString("\nExamples:\n")
	}
	for _, example := range c.Examples {
		fmt.Fprintf(page, "  # %s\n  %s\n", example.Purpose, example.Line)
	}
	table := tabwriter.NewWriter(page, 0, 0, 3, ' ', 0)
	for _, section := range c.flagSections() {
		fmt.Fprintf(table, "\n%s:\n", section.heading)
		for _, f := range section.flags {
			fmt.Fprintf(table, "  %s\t%s\n", f.spelling, f.meaning)
		}
	}
	_ = table.Flush() // A Builder does not fail.
}

// ownFlags is the heading of the flags that a command shares with no other.
const ownFlags = "Flags"

type flagSection struct {
	heading string
	flags   []flagHelp
}

type flagHelp struct{ spelling, meaning string }

// flagSections stands in for pflag's listing, which has no headings and shows every
// switch as taking "[=true|false]".
func (c *Command) flagSections() (sections []flagSection) {
	flags, _ := c.Flags()
	flags.VisitAll(func(f *pflag.Flag) {
		heading := ownFlags
		if shared := f.Annotations[headingKey]; shared != nil {
			heading = shared[0]
		}
		if len(sections) == 0 || sections[len(sections)-1].heading != heading {
			sections = append(sections, flagSection{heading: heading})
		}
		section := &sections[len(sections)-1]
		section.flags = append(section.flags, describeFlag(f))
	})
	return sections
}

func describeFlag(f *pflag.Flag) flagHelp {
	letter := ""
	if f.Shorthand != "" {
		letter = "-" + f.Shorthand + ","
	}
	value, meaning := pflag.UnquoteUsage(f)
	if f.NoOptDefVal != "" {
		value = ""
	}
	if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
		meaning += " (default " + f.DefValue + ")"
	}
	return flagHelp{spelling: fmt.Sprintf("%3s --%s %s", letter, f.Name, value), meaning: meaning}
}
