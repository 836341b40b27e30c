package text

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// FoldName returns the same text for the spellings that some file system takes for one name.
func FoldName(name string) string {
	lower := strings.ToLower(strings.ToUpper(norm.NFKD.String(name)))
	return strings.ReplaceAll(lower, "ß", "ss")
}
