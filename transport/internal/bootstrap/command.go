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

// ShellLine returns a line that makes any login shell become argv, whose words
// hold no newline. Inside single quotes fish still treats a backslash specially,
// and tcsh an exclamation mark; outside them, all shells agree on escapes.
func ShellLine(argv []string) string {
	escape := strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`, `!`, `'\!'`)
	line := "exec " + argv[0]
	for _, word := range argv[1:] {
		line += " '" + escape.Replace(word) + "'"
	}
	return line
}
