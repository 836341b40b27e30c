package completion

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/text"
)

// findForBash is find for bash, which neither unquotes the command line nor quotes what it
// inserts. Line ends at the cursor, and replaced is the end of it that bash will replace:
// what follows the last blank, ':' or open quote. The candidates are ready to insert there.
func findForBash(ctx context.Context, call *cli.Call, line, replaced string) answer {
	words, quote := splitUnfinished(line)
	if len(words) < 2 {
		return answer{}
	}
	typed := words[len(words)-1]
	tail, _ := splitUnfinished(quote + replaced)
	kept := strings.TrimSuffix(typed, tail[len(tail)-1])

	found := find(ctx, call, words[1:], true)
	for i, c := range found.candidates {
		found.candidates[i].Word = quoteForBash(strings.TrimPrefix(c.Word, kept), quote)
	}
	return found
}

// splitUnfinished splits a line that may end anywhere. The last word is the one at its end,
// which may be empty, and quote is the quotation mark that is still open, if any.
func splitUnfinished(line string) (words []string, quote string) {
	const cursor = "\x00" // No command line holds this.
	for _, quote := range []string{"", "'", `"`} {
		words, err := text.Split(line + cursor + quote)
		if err == nil {
			words[len(words)-1] = strings.TrimSuffix(words[len(words)-1], cursor)
			return words, quote
		}
	}
	return []string{""}, ""
}

// quoteForBash returns s as it must be written after the given open quote, which stays open.
func quoteForBash(s, quote string) string {
	var quoted strings.Builder
	for i, r := range s {
		plain := r >= utf8.RuneSelf || strings.ContainsRune(plainCharacters, r)
		switch {
		case plain, i == 0 && strings.HasPrefix(s, "~/"):
			quoted.WriteRune(r)
		case quote == "":
			quoted.WriteString(`\` + string(r))
		case r == ' ':
			quoted.WriteRune(r)
		default:
			quoted.WriteString(quote + `\` + string(r) + quote)
		}
	}
	// bash drops an open quote if what it inserts starts with one, and does not close it
	// if that ends with one.
	inserted := quoted.String()
	if quote != "" && strings.HasPrefix(inserted, quote) {
		inserted = quote + inserted
	}
	if quote != "" && strings.HasSuffix(inserted, quote) {
		inserted += quote
	}
	return inserted
}

const plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"
