package foreground

import "bytes"

// A Detacher looks through what is typed, piece by piece, for the keys that end
// [Attach]. It returns the keys to pass on, and whether those came next.
type Detacher func(typed []byte) (pass []byte, detach bool)

// DetachKey detaches at one key, such as 0x1c for Ctrl-\.
func DetachKey(key byte) Detacher {
	return func(typed []byte) ([]byte, bool) {
		pass, _, found := bytes.Cut(typed, []byte{key})
		return pass, found
	}
}

// DetachTilde detaches as ssh does, at "~." at the start of a line. There "~~"
// types one tilde.
func DetachTilde() Detacher {
	lineStart, held := true, false
	return func(typed []byte) (pass []byte, detach bool) {
		for _, key := range typed {
			switch {
			case held && key == '.':
				return pass, true
			case held && key != '~':
				pass = append(pass, '~')
			}
			if held = lineStart && key == '~'; !held {
				pass = append(pass, key)
			}
			lineStart = key == '\r' || key == '\n'
		}
		return pass, false
	}
}
