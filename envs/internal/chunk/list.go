package chunk

import (
	"encoding/binary"
	"errors"
)

// errBadList is the error for a list that no [Cutter] makes.
var errBadList = errors.New("the list of its chunks makes no sense")

// Query asks for the pieces of some spans of a file. The spans are in order. What lies
// beyond the end of the file is left out of the answer.
type Query struct {
	Scheme Scheme
	Level  Level
	Spans  []Span
}

// List is the answer to a [Query].
type List struct {
	// Pieces holds the length of each piece as a varint, and then its hash.
	Pieces []byte
	// Sum is the hash of all that was read.
	Sum Hash
}

// Parse returns the pieces of a list that may come from a liar. They lie within the query's spans,
// in order, and are no more than a true answer could hold.
func (q Query) Parse(list List) ([]Piece, error) {
	var pieces []Piece
	minPiece := q.Scheme.minPiece(q.Level)
	rest := list.Pieces
	for _, span := range q.Spans {
		for span.Length > 0 && len(rest) > 0 {
			length, n := binary.Uvarint(rest)
			if n <= 0 || len(rest) < n+len(Hash{}) || length == 0 || length > uint64(span.Length) {
				return nil, errBadList
			}
			piece := Piece{Span: Span{Offset: span.Offset, Length: int64(length)}, Hash: Hash(rest[n:])}
			rest = rest[n+len(Hash{}):]
			span = Span{Offset: piece.End(), Length: span.Length - piece.Length}
			if piece.Length < minPiece && span.Length > 0 && len(rest) > 0 {
				return nil, errBadList
			}
			pieces = append(pieces, piece)
		}
	}
	if len(rest) > 0 {
		return nil, errBadList
	}
	return pieces, nil
}
