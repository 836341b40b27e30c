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
	flags, _ := c.Flags()
	listFlags(page, flags)
}

// listFlags stands in for pflag's listing, which has no headings and shows every
// switch as taking "[=true|false]".
func listFlags(page *strings.Builder, flags *pflag.FlagSet) {
	table := tabwriter.NewWriter(page, 0, 0, 3, ' ', 0)
	current := ""
	flags.VisitAll(func(f *pflag.Flag) {
		heading := "Flags"
		if shared := f.Annotations[headingKey]; shared != nil {
			heading = shared[0]
		}
		if heading != current {
			fmt.Fprintf(table, "\n%s:\n", heading)
			current = heading
		}
		letter := ""
		if f.Shorthand != "" {
			letter = "-" + f.Shorthand + ","
		}
		value, usage := pflag.UnquoteUsage(f)
		if f.NoOptDefVal != "" {
			value = ""
		}
		if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		fmt.Fprintf(table, "  %3s --%s %s\t%s\n", letter, f.Name, value, usage)
	})
	_ = table.Flush() // A Builder does not fail.
}
