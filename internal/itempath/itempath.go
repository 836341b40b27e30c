// Package itempath names the items of a stage in the paths that users see and type.
package itempath

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxLabel is how many characters of an item's name a path shows.
const maxLabel = 60

// Join returns the path of an item of a stage, under which the stages within it are saved. A
// name in quotes loses them, and a long one is cut short and ends in a hash.
func Join(stage, item string) string {
	label, repeat, repeated := strings.Cut(item, "\t")
	unquoted, err := strconv.Unquote(label)
	if err == nil && label[0] == '"' {
		label = unquoted
	}
	if repeated {
		label += "#" + repeat
	}
	if utf8.RuneCountInString(label) > maxLabel || !utf8.ValidString(label) {
		label = fmt.Sprintf("%.*s~%.4x", maxLabel, strings.ToValidUTF8(label, "?"), sha256.Sum256([]byte(item)))
	}
	return stage + "/" + label
}
