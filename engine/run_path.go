package engine

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxItemLabel is how many characters of an item's name a path shows.
const maxItemLabel = 60

// ItemPath returns the path of an item of a stage, under which the stages within it are saved. A
// name in quotes loses them, and a long one is cut short and ends in a hash.
func ItemPath(stage, item string) string {
	label, repeat, repeated := strings.Cut(item, "\t")
	unquoted, err := strconv.Unquote(label)
	if err == nil && label[0] == '"' {
		label = unquoted
	}
	if repeated {
		label += "#" + repeat
	}
	if utf8.RuneCountInString(label) > maxItemLabel || !utf8.ValidString(label) {
		label = fmt.Sprintf("%.*s~%.4x", maxItemLabel, strings.ToValidUTF8(label, "?"), sha256.Sum256([]byte(item)))
	}
	return stage + "/" + label
}
