package pack

import "testing"

func TestAHoleIsSummedAsZeros(t *testing.T) {
	for _, n := range []int{0, 1, 2, 255, 4096, 1<<20 + 3} {
		var written Checksum
		written.add([]byte("before"))
		skipped := written
		written.add(make([]byte, n))
		skipped.addZeros(int64(n))
		if skipped != written {
			t.Errorf("%d zeros: got %x, want %x", n, skipped, written)
		}
	}
}
