package foreground

import (
	"slices"
	"testing"
)

func TestDetachers(t *testing.T) {
	ctrlBackslash := func() Detacher { return DetachKey(0x1c) }
	for _, test := range []struct {
		detacher    func() Detacher
		typed, pass string
		detach      bool
	}{
		{DetachTilde, "~.", "", true},
		{DetachTilde, "ls\r~.more", "ls\r", true},
		{DetachTilde, "cd ~.\r", "cd ~.\r", false},
		{DetachTilde, "~~.", "~.", false},
		{DetachTilde, "~/bin/x\n~", "~/bin/x\n", false},
		{DetachTilde, "~\r~.", "~\r", true},
		{ctrlBackslash, "ls\x1cmore", "ls", true},
		{ctrlBackslash, "~.", "~.", false},
	} {
		for _, size := range []int{1, len(test.typed)} {
			var passed, pass []byte
			var detach bool
			detacher := test.detacher()
			for piece := range slices.Chunk([]byte(test.typed), size) {
				pass, detach = detacher(piece)
				passed = append(passed, pass...)
				if detach {
					break
				}
			}
			if string(passed) != test.pass || detach != test.detach {
				t.Errorf("%q in pieces of %d: got %q, %v; want %q, %v",
					test.typed, size, passed, detach, test.pass, test.detach)
			}
		}
	}
}
