package bootstrap

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/awf/awf/internal/workerbin/install"
)

//go:embed bootstrap.sh
var script string

// command returns the argv that runs the script. The script cannot travel on
// stdin, where dash and busybox would read past its end.
func command(marker, build, dir string, mode []string) ([]string, error) {
	args := append([]string{fromHome(dir)}, mode...)
	for _, arg := range args {
		if strings.ContainsFunc(arg, unicode.IsControl) {
			return nil, fmt.Errorf("the remote path %q holds a control character", arg)
		}
	}
	return append([]string{"sh", "-c", oneLine(script), "awf", marker, build, install.Token}, args...), nil
}

// fromHome rewrites a leading "~", since the script starts relative paths at home.
func fromHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return "." + path[1:]
	}
	return path
}

// oneLine drops a script's comment lines and joins the others. It puts a semicolon
// after each line, except where sh allows none: after a case pattern or a word that
// opens a block.
func oneLine(script string) string {
	var b strings.Builder
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		b.WriteString(line)
		lastWord := line[strings.LastIndex(line, " ")+1:]
		isPattern := strings.HasSuffix(line, ")") && !strings.Contains(line, "(")
		if !isPattern && !slices.Contains([]string{"{", "do", "then", "else", "in", ";;"}, lastWord) {
			b.WriteString(";")
		}
		b.WriteString(" ")
	}
	return strings.TrimSuffix(b.String(), "; ")
}

// Command is what to run on a host whose system is not yet known.
type Command struct {
	// Argv is for a POSIX host. Its words hold no newline. It is nil if the host is taken to run Windows.
	Argv []string
	// Windows, unless empty, is for cmd.exe. It holds no quote, and nothing that PowerShell would expand.
	Windows string
}

// Line returns the line for the host's login shell.
func (c Command) Line() string {
	switch {
	case c.Windows == "":
		return ShellLine(c.Argv)
	case c.Argv == nil:
		// This suits cmd.exe and PowerShell. To a POSIX shell the last quote is escaped, so it
		// runs nothing; Git's bash would take the switches for paths, and leave cmd.exe at a prompt.
		return `cmd /d /c "` + c.Windows + `&rem \"`
	}
	// cmd.exe knows no single quotes, so it runs what the others echo, and takes the rest for a remark.
	// A POSIX shell never returns from exec. PowerShell has no exec, and goes on to the last command.
	// Windows ignores a doubled backslash in a path, and it keeps a POSIX echo to one line.
	echoed := strings.ReplaceAll(c.Windows, `\`, `\\`)
	return "echo '&" + echoed + "&exit&rem '; " + ShellLine(c.Argv) + "; cmd /d /c '" + c.Windows + "'"
}

// ShellLine returns a line that makes any POSIX login shell become argv, whose words
// hold no newline. Inside single quotes fish still treats a backslash specially,
// and tcsh an exclamation mark; outside them, all shells agree on escapes. Quotes, even curly
// ones, go in double quotes, so that the words stay text to PowerShell as well.
func ShellLine(argv []string) string {
	escapes := []string{`\`, `'\\'`, `!`, `'\!'`}
	for _, quote := range []string{"'", "\u2018", "\u2019", "\u201a", "\u201b"} {
		escapes = append(escapes, quote, `'"`+quote+`"'`)
	}
	escape := strings.NewReplacer(escapes...)
	line := "exec " + argv[0]
	for _, word := range argv[1:] {
		line += " '" + escape.Replace(word) + "'"
	}
	return line
}
