package local

import (
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf16"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/hint"
)

// maxCommandLine is the length of the longest command line that Windows takes.
const maxCommandLine = 32766

// commandLine returns the line that a program splits into its own name and args.
func commandLine(program string, args []string) (string, error) {
	words := []string{`"` + filepath.Clean(program) + `"`}
	quote := quoteArgument
	if programName(program) == "cmd" {
		quote = syscall.EscapeArg // It expands no patterns, and its echo would print needless quotes.
	}
	for _, arg := range args {
		words = append(words, quote(arg))
	}
	line := strings.Join(words, " ")
	return line, checkLineLength(line, maxCommandLine)
}

// quoteArgument is [syscall.EscapeArg], but also quotes what the programs of Cygwin and of
// Git for Windows would expand or split.
func quoteArgument(arg string) string {
	escaped := syscall.EscapeArg(arg)
	if strings.ContainsAny(arg, " \t") || !strings.ContainsAny(arg, "*?[]{}()'~@\"\r\n") {
		return escaped
	}
	finalBackslashes := arg[len(strings.TrimRight(arg, `\`)):]
	return `"` + escaped + finalBackslashes + `"`
}

// isBatchFile reports whether cmd runs the file. Windows ignores dots and spaces at the end of a name.
func isBatchFile(path string) bool {
	extension := strings.ToLower(filepath.Ext(strings.TrimRight(path, ". ")))
	return extension == ".bat" || extension == ".cmd"
}

// batchLine returns the line with which cmd runs a batch file. No quoting protects an argument
// from cmd, which parses it again wherever the file uses it, so batchLine refuses one that needs any.
func batchLine(file string, args []string) (string, error) {
	if strings.Contains(file, "%") {
		return "", reinterpreted(file)
	}
	words := []string{`"` + filepath.Clean(file) + `"`}
	for _, arg := range args {
		needsQuotes := arg == "" || strings.ContainsAny(arg, " \t,;=()")
		// A program that the file passes it to would take a final backslash for an escape of the quote.
		if strings.ContainsAny(arg, "\"%!^&|<>\r\n") || needsQuotes && strings.HasSuffix(arg, `\`) {
			return "", reinterpreted(arg)
		}
		if needsQuotes {
			arg = `"` + arg + `"`
		}
		words = append(words, arg)
	}
	return cmdScriptLine(strings.Join(words, " "))
}

func reinterpreted(word string) error {
	return hint.With(fault.New(envs.ErrInvalid, "it is a batch file, and cmd would reinterpret %.80q", word),
		"run the program that the file starts, or give a script and quote the argument yourself")
}

func checkLineLength(line string, limit int) error {
	if len(utf16.Encode([]rune(line))) > limit {
		return hint.With(fault.New(envs.ErrTooLarge, "its command line is over %d characters", limit),
			"put the text in a file, or pass it on standard input")
	}
	return nil
}
