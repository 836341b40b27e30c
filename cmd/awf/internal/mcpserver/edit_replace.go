package mcpserver

import (
	"errors"
	"fmt"
	"strings"

	"github.com/awf/awf/internal/text"
)

// maxEditResult keeps edits that multiply each other's matches from using up the memory.
const maxEditResult = 8 * maxEdited

var errEmptyOld = errors.New("old is empty; to create a file, use write")

// replace replaces old in content, treating CRLF and LF alike. New lines get the line end
// of the line that they go into, and every byte outside a match stays as it is. It adds
// each replacement to changed.
func replace(content, old, replacement string, all bool, changed *changes) (result string, count int, err error) {
	flat := withLF(content)
	old, replacement = withLF(old), withLF(replacement)
	if err := checkMatches(flat, old, all); err != nil {
		return "", 0, err
	}

	growth := strings.Count(flat, old) * (len(replacement) - len(old))
	if len(content)+growth > maxEditResult {
		return "", 0, fmt.Errorf("the file would grow to over %d MiB; use bash", maxEditResult>>20)
	}

	var out strings.Builder
	// If the only match is in a last line that has no end, any CRLF in the file decides.
	crlf := len(flat) < len(content)
	withCRLF := strings.ReplaceAll(replacement, "\n", "\r\n")
	for i := strings.Index(flat, old); i >= 0; i = strings.Index(flat, old) {
		kept := unflatten(content, i)
		out.WriteString(content[:kept])
		content = content[kept:]
		flat = flat[i+len(old):]

		if withCRLF != replacement {
			if line, _, ended := strings.Cut(content, "\n"); ended {
				crlf = strings.HasSuffix(line, "\r")
			}
		}
		added := replacement
		if crlf {
			added = withCRLF
		}
		removed := unflatten(content, len(old))
		changed.add(out.Len(), removed, len(added))
		out.WriteString(added)
		content = content[removed:]
		count++
	}
	return out.String() + content, count, nil
}

// checkMatches returns an error for the model unless old is in content exactly once, or
// with all at least once.
func checkMatches(content, old string, all bool) error {
	first := strings.Index(content, old)
	switch {
	case old == "":
		return errEmptyOld
	case first < 0 && strings.Contains(text.EscapeLines(content), old):
		return errors.New("the escapes in old stand for raw bytes of the file; match the text beside them, or use bash")
	case first < 0:
		return errors.New("old is not in the file; read it again, and copy the text exactly, with its indentation")
	case !all && strings.Contains(content[first+1:], old):
		line := strings.Count(content[:first], "\n") + 1
		return fmt.Errorf("old matches more than once, first on line %d; add the lines around it, or set all", line)
	}
	return nil
}

func withLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// unflatten returns how many bytes of s make the first n of withLF(s).
func unflatten(s string, n int) (length int) {
	for range n {
		if strings.HasPrefix(s[length:], "\r\n") {
			length++
		}
		length++
	}
	return length
}
