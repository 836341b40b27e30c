package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/pflag"
)

// JSONFlag declares --json.
func JSONFlag(flags *pflag.FlagSet) *bool {
	return flags.Bool("json", false, "print the result as JSON")
}

// PrintJSON writes value to stdout as one line, or indented on a terminal.
func (c *Call) PrintJSON(value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	terminal := IsTerminal(c.Stdout)
	if terminal {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(value); err != nil {
		return err
	}
	data := encoded.Bytes()
	if terminal || c.toTerminal {
		data = escapeControls(data)
	}
	_, err := c.Stdout.Write(data)
	return err
}

// escapeControls escapes the characters that JSON allows and a terminal obeys.
func escapeControls(encoded []byte) []byte {
	safe := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}
