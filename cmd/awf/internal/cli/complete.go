package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Candidate is a word that a shell may offer, and what it means.
type Candidate struct{ Word, Meaning string }

// Complete says what the last of a command line's words may become: one of the
// candidates, or else a value for the placeholder, such as "TARGET" or "FILE", that
// help shows in its place.
func (a *App) Complete(words []string) (candidates []Candidate, placeholder string) {
	if len(words) == 0 {
		words = []string{""}
	}
	before, typed := words[:len(words)-1], words[len(words)-1]
	if len(before) > 0 && before[0] == "help" {
		return a.nextNames(before[1:]), ""
	}
	command, before := a.find(before)
	if command == nil {
		return a.nextNames(before), ""
	}
	flags, _ := command.Flags()
	position := 0
	for i := 0; i < len(before); i++ {
		flag := flagAwaitingValue(flags, before[i])
		switch {
		case before[i] == "--":
			return nil, ""
		case flag != nil && i == len(before)-1:
			placeholder, _ = pflag.UnquoteUsage(flag)
			return nil, placeholder
		case flag != nil:
			i++
		case before[i] == "-" || !strings.HasPrefix(before[i], "-"):
			position++
		}
	}
	if !strings.HasPrefix(typed, "-") {
		if len(before) == 0 {
			candidates = a.nextNames(strings.Fields(command.Name))
		}
		return candidates, command.placeholder(position)
	}
	flags.VisitAll(func(f *pflag.Flag) {
		_, meaning := pflag.UnquoteUsage(f)
		candidates = append(candidates, Candidate{Word: "--" + f.Name, Meaning: meaning})
	})
	return candidates, ""
}

// Scan reads the start of a command line, and acts on none of it. It passes each flag's long
// name and value to visit, and returns the command's name and the positional words.
func (a *App) Scan(words []string, visit func(name, value string)) (name string, args []string) {
	command, words := a.find(words)
	if command == nil {
		return "", nil
	}
	flags, _ := command.Flags()
	// An unfinished line may well be malformed, and what comes before the fault still counts.
	_ = flags.ParseAll(words, func(f *pflag.Flag, value string) error {
		visit(f.Name, value)
		return nil
	})
	return command.Name, flags.Args()
}

// nextNames returns the words that follow start in the names of commands.
func (a *App) nextNames(start []string) (candidates []Candidate) {
	for _, command := range a.Commands {
		name := strings.Fields(command.Name)
		if len(name) <= len(start) || !slices.Equal(name[:len(start)], start) {
			continue
		}
		next := Candidate{Word: name[len(start)]}
		if len(name) == len(start)+1 {
			next.Meaning = command.Summary
		}
		candidates = append(candidates, next)
	}
	return slices.CompactFunc(candidates, func(a, b Candidate) bool { return a.Word == b.Word })
}

// flagAwaitingValue returns the flag, if word ends in one, whose value is the next word.
func flagAwaitingValue(flags *pflag.FlagSet, word string) *pflag.Flag {
	takesValue := func(f *pflag.Flag) bool { return f != nil && f.NoOptDefVal == "" }
	if name, long := strings.CutPrefix(word, "--"); long {
		if f := flags.Lookup(name); takesValue(f) {
			return f
		}
		return nil
	}
	if !strings.HasPrefix(word, "-") {
		return nil
	}
	for i := 1; i < len(word); i++ {
		f := flags.ShorthandLookup(word[i : i+1])
		if !takesValue(f) {
			continue
		}
		if i < len(word)-1 {
			return nil // The rest of the word is its value.
		}
		return f
	}
	return nil
}

// placeholder returns the name that the first form of usage gives a positional word.
func (c *Command) placeholder(position int) string {
	for _, word := range strings.Fields(strings.ReplaceAll(c.Usage[0], "[FLAGS]", "")) {
		name := strings.Trim(word, "[].")
		if strings.HasPrefix(name, "-") {
			break
		}
		if position == 0 || strings.HasSuffix(word, "...") {
			return name
		}
		position--
	}
	return ""
}
