package nesting

import (
	"strings"
	"testing"
)

func TestOnlyOpenBracketsOutsideStringsCount(t *testing.T) {
	full := strings.Repeat("[", Max)
	for text, want := range map[string]error{
		full:                          nil,
		full + "{":                    ErrTooDeep,
		full + `"[\"["`:               nil,
		full + `"]\\",[`:              ErrTooDeep,
		strings.Repeat("[],{}", 5000): nil,
	} {
		if got := Check(text); got != want {
			t.Errorf("...%s: got %v, want %v", text[len(text)-10:], got, want)
		}
	}
}
