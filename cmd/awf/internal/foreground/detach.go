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

// DetachEither detaches wherever first or second does.
func DetachEither(first, second Detacher) Detacher {
	return func(typed []byte) ([]byte, bool) {
		pass, byFirst := first(typed)
		pass, bySecond := second(pass)
		return pass, byFirst || bySecond
	}
}

// DetachTilde detaches as ssh does, at "~." at the start of a line. There "~~"
// types one tilde.
func DetachTilde() Detacher {
	lineStart := true
	afterTilde := false // whether a tilde awaits the next key
	return func(typed []byte) (pass []byte, detach bool) {
		for _, key := range typed {
			switch {
			case afterTilde && key == '.':
				return pass, true
			case afterTilde && key != '~':
				pass = append(pass, '~')
			}
			afterTilde = lineStart && key == '~'
			if !afterTilde {
				pass = append(pass, key)
			}
			lineStart = key == '\r' || key == '\n'
		}
		return pass, false
	}
}
