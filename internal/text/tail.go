package text

import (
	"bytes"
	"unicode/utf8"
)

// Tail returns the end of data: at most maxBytes bytes and maxLines lines (zero
// is no limit), never starting inside a UTF-8 sequence that it cut.
func Tail(data []byte, maxBytes, maxLines int) []byte {
	if maxBytes > 0 && len(data) > maxBytes {
		data = data[len(data)-maxBytes:]
		for i := 1; i < utf8.UTFMax && len(data) > 0 && !utf8.RuneStart(data[0]); i++ {
			data = data[1:]
		}
	}
	if maxLines <= 0 {
		return data
	}
	end := len(bytes.TrimSuffix(data, []byte("\n")))
	for range maxLines {
		end = bytes.LastIndexByte(data[:end], '\n')
		if end < 0 {
			return data
		}
	}
	return data[end+1:]
}

// Head returns the start of data: at most maxBytes bytes and maxLines lines (zero
// is no limit), never ending inside a UTF-8 sequence that it cut.
func Head(data []byte, maxBytes, maxLines int) []byte {
	if maxBytes > 0 && len(data) > maxBytes {
		data = WholeRunes(data[:maxBytes])
	}
	if maxLines <= 0 {
		return data
	}
	end := 0
	for range maxLines {
		next := bytes.IndexByte(data[end:], '\n')
		if next < 0 {
			return data
		}
		end += next + 1
	}
	return data[:end]
}

// WholeRunes returns data without an incomplete UTF-8 sequence at its end.
func WholeRunes(data []byte) []byte {
	for i := len(data) - 1; i >= 0 && i > len(data)-utf8.UTFMax; i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				return data[:i]
			}
			break
		}
	}
	return data
}
