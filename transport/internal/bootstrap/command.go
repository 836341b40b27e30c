package bootstrap

import (
	_ "embed"
	"fmt"
	"strings"
	"unicode"

	"github.com/awf/awf/internal/install"
)

//go:embed bootstrap.sh
var script string

// command returns the argv that runs the script. The script cannot travel on
// stdin, where dash and busybox would read past its end.
func command(marker, build, dir string) ([]string, error) {
	if strings.ContainsFunc(dir, unicode.IsControl) {
		return nil, fmt.Errorf("the remote directory %q holds a control character", dir)
	}
	if dir == "~" || strings.HasPrefix(dir, "~/") {
		dir = "." + dir[1:]
	}
	return []string{"sh", "-c", oneLine(script), "awf", marker, build, install.Token, dir}, nil
}

// oneLine drops a script's comment lines and joins the others.
func oneLine(script string) string {
	var b strings.Builder
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		b.WriteString(line)
		switch lastWord := line[strings.LastIndex(line, " ")+1:]; lastWord {
		case "{", "do", "then", "else", "in", ";;":
			b.WriteString(" ")
		default:
			b.WriteString("; ")
		}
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
