package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// Manual writes the help of every command as a man page.
func (a *App) Manual(w io.Writer) error {
	var page strings.Builder
	summary := strings.TrimSuffix(strings.TrimPrefix(a.Summary, a.Name+" "), ".")
	fmt.Fprintf(&page, ".TH %s 1\n.SH NAME\n%s \\- %s\n", strings.ToUpper(a.Name), a.Name, summary)
	fmt.Fprintf(&page, ".SH SYNOPSIS\n.B %s\nCOMMAND [ARGUMENTS]\n.SH COMMANDS\n", a.Name)
	shared := map[string][]flagHelp{}
	var headings []string
	for _, c := range a.Commands {
		fmt.Fprintf(&page, ".SS %s %s\n%s.\n.PP\n.nf\n", a.Name, c.Name, roff(c.Summary))
		for _, form := range c.Usage {
			fmt.Fprintf(&page, "\\fB%s %s\\fR %s\n", a.Name, c.Name, roff(form))
		}
		page.WriteString(".fi\n")
		if c.Details != "" {
			fmt.Fprintf(&page, ".PP\n%s\n", strings.ReplaceAll(roff(strings.TrimSpace(c.Details)), "\n\n", "\n.PP\n"))
		}
		for _, example := range c.Examples {
			fmt.Fprintf(&page, ".PP\n%s:\n.RS\n.nf\n%s\n.fi\n.RE\n", roff(example.Purpose), roff(example.Line))
		}
		for _, section := range c.flagSections() {
			// A section that commands share is printed once, unless this one has other letters in it.
			if _, known := shared[section.heading]; section.heading != ownFlags && !known {
				shared[section.heading] = section.flags
				headings = append(headings, section.heading)
			}
			if slices.Equal(section.flags, shared[section.heading]) {
				fmt.Fprintf(&page, ".PP\nSee also %s.\n", strings.ToUpper(section.heading))
			} else {
				manualFlags(&page, section.flags)
			}
		}
	}
	for _, heading := range headings {
		fmt.Fprintf(&page, ".SH %s\n", strings.ToUpper(heading))
		manualFlags(&page, shared[heading])
	}
	_, err := io.WriteString(w, page.String())
	return err
}

func manualFlags(page *strings.Builder, flags []flagHelp) {
	for _, f := range flags {
		fmt.Fprintf(page, ".TP\n\\fB%s\\fR\n%s\n", roff(strings.TrimSpace(f.spelling)), roff(f.meaning))
	}
}

// roff escapes text, so that it is shown, and can be pasted, as it is.
func roff(text string) string {
	escaper := strings.NewReplacer(
		`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`,
		"\n.", "\n\\&.", // A line that starts with a dot would be a request.
	)
	return escaper.Replace("\n" + text)[1:]
}
