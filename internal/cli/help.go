package cli

import (
	"fmt"
	"io"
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
	for _, section := range c.sections() {
		fmt.Fprintf(page, "\n%s:\n%s", section.Name(), section.FlagUsagesWrapped(100))
	}
}

// sections sorts the command's flags into sets named by their headings.
func (c *Command) sections() []*pflag.FlagSet {
	var sections []*pflag.FlagSet
	flags, _ := c.Flags()
	flags.VisitAll(func(f *pflag.Flag) {
		heading := "Flags"
		if shared := f.Annotations[headingKey]; shared != nil {
			heading = shared[0]
		}
		if len(sections) == 0 || sections[len(sections)-1].Name() != heading {
			sections = append(sections, NewSection(heading))
		}
		sections[len(sections)-1].AddFlag(f)
	})
	return sections
}
