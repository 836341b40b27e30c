package local

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/awf/awf/internal/text"
)

// listFunctions has bash print fields that end in NUL: the state of extglob, and then
// each function's name, what else has that name, and its definition. The backslashes and
// "builtin" get past the user's aliases and functions.
const listFunctions = `\builtin declare -F | (\builtin set +e; PATH=/dev/null; ` +
	`\builtin shopt -p extglob; \builtin printf '\0'; ` +
	`while IFS=' ' \builtin read -r _ _ awf_name; do ` +
	`\builtin printf '%s\0' "$awf_name"; ` +
	`\builtin type -at -- "$awf_name"; \builtin printf '\0'; ` +
	`\builtin declare -f -- "$awf_name"; \builtin printf '\0'; done)`

const (
	// functionsLimit bounds the definitions that one script gets, since they count against
	// the system's limit on a program's arguments and variables.
	functionsLimit = 512 << 10
	// functionsPiece is below the 128 KiB that Linux allows one variable.
	functionsPiece = 100 << 10
)

// wrappers are the functions that may hide a program of their name. Each runs that
// program, and adds what only a function can do, such as "conda activate".
var wrappers = []string{"conda", "mamba", "micromamba", "pyenv", "rbenv", "nodenv", "rvm", "spack", "mise"}

var (
	extendedGlob = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[?*+@!]\(`) })
	pathLookup   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?:\\$\\(|`) *(?:command -v|type -p) +(\\w+)")
	})
)

// shellFunctions are the functions of a login shell that is bash.
type shellFunctions struct {
	// definitions is keyed by name. It lacks the functions that hide a builtin.
	definitions map[string]string
	extglob     bool
}

// parseFunctions reads the output of listFunctions.
func parseFunctions(listing string) shellFunctions {
	fields := strings.Split(listing, "\x00")
	functions := shellFunctions{
		definitions: map[string]string{},
		extglob:     strings.Contains(fields[0], "shopt -s extglob"),
	}
	for rest := fields[1:]; len(rest) > 3; rest = rest[3:] {
		name, kinds, definition := rest[0], rest[1], rest[2]
		if !strings.Contains(kinds, "builtin") && !strings.Contains(kinds, "keyword") {
			functions.definitions[name] = definition
		}
	}
	return functions
}

// neededBy returns the definitions of the functions that script names, and of those that
// they name in turn. Most scripts name none, and so pay nothing. A function that would hide
// a program is left out, so that an "ls" or "rm" meant for typing changes no script.
func (f shellFunctions) neededBy(script string, isProgram func(name string) bool) string {
	var needed strings.Builder
	seen := map[string]bool{}
	for sources := []string{script}; len(sources) > 0; sources = sources[1:] {
		for name := range strings.FieldsFuncSeq(sources[0], separatesNames) {
			definition, defined := f.definitions[name]
			if !defined || seen[name] {
				continue
			}
			seen[name] = true
			switch {
			case slices.Contains(wrappers, name) && !takesPathOf(script, name):
				needed.WriteString(definition)
			case isProgram(name):
				continue
			default:
				needed.WriteString(yieldToProgram(name, definition))
			}
			sources = append(sources, definition)
		}
	}
	return needed.String()
}

// takesPathOf reports whether script uses the path of a program, for which a function would give only its name.
func takesPathOf(script, name string) bool {
	return slices.ContainsFunc(pathLookup().FindAllStringSubmatch(script, -1), func(match []string) bool {
		return match[1] == name
	})
}

// yieldToProgram makes a function run the program of its name if there is one by the time of
// the call, as there may be once the script has changed PATH or installed something.
func yieldToProgram(name, definition string) string {
	// Bash lists every function with a body in braces, the first of which starts the second line.
	const opening = "\n{"
	check := fmt.Sprintf(` if builtin type -P -- %[1]s >/dev/null; then builtin command -- %[1]s "$@"; return; fi`,
		text.Quote(name))
	return strings.Replace(definition, opening, opening+check, 1)
}

func separatesNames(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(";&|()<>{}\"'`\\=$", r)
}

// prelude returns the commands that make definitions in bash, without a line break, so that
// the script after them keeps its line numbers. The definitions travel in variables,
// which prelude adds and the commands remove.
func (f shellFunctions) prelude(definitions string, variables map[string]string) string {
	if definitions == "" {
		return ""
	}
	if len(definitions) > functionsLimit {
		return printToStderr(fmt.Sprintf("awf: warning: the login shell's functions are left out, "+
			"because those that this script names take over %d KiB\n", functionsLimit>>10))
	}
	// Bash needs extglob both to read an extended pattern and to match with it.
	code := "shopt -s extglob\n" + definitions
	if !f.extglob || !extendedGlob().MatchString(definitions) {
		code += "shopt -u extglob\n"
	}

	var names []string
	for piece := range slices.Chunk([]byte(code), functionsPiece) {
		name := fmt.Sprintf("AWF_FUNCTIONS_%d", len(names))
		variables[name] = string(piece)
		names = append(names, name)
	}
	return fmt.Sprintf(`eval "unset %s; $%s"; `, strings.Join(names, " "), strings.Join(names, "$"))
}

// printToStderr returns the start of a script that prints line, or "" for none.
func printToStderr(line string) string {
	if line == "" {
		return ""
	}
	return `printf '%s\n' ` + text.Quote(strings.TrimSuffix(line, "\n")) + " >&2; "
}
