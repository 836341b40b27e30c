package harness

import (
	"bytes"
	"encoding/json"
	"errors"
)

// maxRow is well above the longest reply of a model. Longer rows hold tools' output.
const maxRow = 4 << 20

// rows is a parser for JSON Lines. It passes each row to handle as it arrives, and skips the lines
// that are not JSON. handle fills in the parsedTurn.
type rows[Row any] struct {
	parsedTurn
	handle func(Row)
	line   []byte
}

func (r *rows[Row]) feed(stdout []byte) {
	for len(stdout) > 0 {
		piece, rest, complete := bytes.Cut(stdout, []byte("\n"))
		r.line = append(r.line, piece[:min(len(piece), maxRow-len(r.line))]...)
		if complete {
			r.flush()
		}
		stdout = rest
	}
}

func (r *rows[Row]) finish() parsedTurn {
	r.flush()
	return r.parsedTurn
}

// flush handles the line so far.
func (r *rows[Row]) flush() {
	line := r.line
	r.line = r.line[:0]
	if len(line) == maxRow {
		line = firstMember(line)
	}

	// One field name can have different types in different kinds of row. Such a mismatch is no
	// reason to skip the row, since its other fields are still decoded.
	var row Row
	var mismatch *json.UnmarshalTypeError
	if err := json.Unmarshal(line, &row); err == nil || errors.As(err, &mismatch) {
		r.handle(row)
	}
}

// firstMember cuts an overlong row down to its first member, which for pi is the type. The row
// with which pi ends a turn repeats the whole turn, and must be noticed however long it is.
func firstMember(line []byte) []byte {
	member, _, _ := bytes.Cut(line, []byte(","))
	return append(member, '}')
}
