package chunk

import (
	"bytes"
	"slices"
)

// A Move says that the old version has, at From, what the new one has at To.
type Move struct {
	From int64
	To   Span
}

// Match looks for the wanted pieces among the old ones. It returns the
// moves for those that it finds, and the spans of the others.
func Match(wanted, old []Piece) (moves []Move, missing []Span) {
	old = slices.Clone(old)
	slices.SortFunc(old, compareHashes)
	for _, piece := range wanted {
		i, found := slices.BinarySearchFunc(old, piece, compareHashes)
		if !found || old[i].Length != piece.Length {
			missing = append(missing, piece.Span)
			continue
		}
		moves = appendMove(moves, Move{From: old[i].Offset, To: piece.Span})
	}
	return moves, missing
}

func compareHashes(a, b Piece) int { return bytes.Compare(a.Hash[:], b.Hash[:]) }

// appendMove lengthens the last move instead, if next goes on from it.
func appendMove(moves []Move, next Move) []Move {
	if len(moves) > 0 {
		last := &moves[len(moves)-1]
		if last.To.End() == next.To.Offset && last.From+last.To.Length == next.From {
			last.To.Length += next.To.Length
			return moves
		}
	}
	return append(moves, next)
}

// Unmatched returns the spans of the pieces whose content is in none of others.
func Unmatched(pieces, others []Piece) []Span {
	_, spans := Match(pieces, others)
	return spans
}

// Without returns the parts of spans that lie in none of removed. Both must be in order.
func Without(spans, removed []Span) []Span {
	var left []Span
	for _, span := range spans {
		for len(removed) > 0 && removed[0].End() <= span.Offset {
			removed = removed[1:]
		}
		start := span.Offset
		for _, gap := range removed {
			if gap.Offset >= span.End() {
				break
			}
			if gap.Offset > start {
				left = append(left, Span{Offset: start, Length: gap.Offset - start})
			}
			start = gap.End()
		}
		if start < span.End() {
			left = append(left, Span{Offset: start, Length: span.End() - start})
		}
	}
	return left
}

// Batches joins spans that touch, and divides them into batches of at most so many bytes.
func Batches(spans []Span, bytes int64) [][]Span {
	var batches [][]Span
	var room int64
	for _, span := range spans {
		for span.Length > 0 {
			if room == 0 {
				batches = append(batches, nil)
				room = bytes
			}
			part := Span{Offset: span.Offset, Length: min(span.Length, room)}
			last := len(batches) - 1
			batches[last] = appendSpan(batches[last], part)
			room -= part.Length
			span = Span{Offset: part.End(), Length: span.Length - part.Length}
		}
	}
	return batches
}

// appendSpan lengthens the last span instead, if next goes on from it.
func appendSpan(spans []Span, next Span) []Span {
	last := len(spans) - 1
	if last >= 0 && spans[last].End() == next.Offset {
		spans[last].Length += next.Length
		return spans
	}
	return append(spans, next)
}
