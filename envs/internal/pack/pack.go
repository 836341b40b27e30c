// Package pack is the format of a packed tree: a series of entries within one
// zstd stream. Unlike tar, it lets a file fail or change size part-way, and gives
// each its own checksum, which can be verified before the file is put in place.
//
//	entry   = path mode uid seconds nanoseconds target [chunk... 0 crc32c] failure
//	failure = kind message, both empty if there was none
//
// Numbers are varints, and strings and chunks start with their length. A chunk with
// a negative length is a hole, which has no bytes and is summed as zeros. Only a
// regular file has the part in brackets. An empty path ends the series.
package pack

import (
	"hash/crc32"
	"io/fs"
	"time"
)

const (
	magic     = "awf-pack-1"
	maxString = 64 << 10
	window    = 1 << 20
)

// Entry describes what follows it in a stream.
type Entry struct {
	Path    string
	Mode    fs.FileMode
	UID     uint32
	ModTime time.Time
	Target  string
}

// Checksum is the CRC-32C of what has been written to it.
type Checksum uint32

func (c *Checksum) Write(data []byte) (int, error) {
	c.add(data)
	return len(data), nil
}

func (c *Checksum) add(data []byte) {
	*c = Checksum(crc32.Update(uint32(*c), crc32.MakeTable(crc32.Castagnoli), data))
}

// addZeros is add for n zeros, in a time that grows only with the logarithm of n. Each
// zero bit multiplies the register by x, modulo the polynomial.
func (c *Checksum) addZeros(n int64) {
	register := ^uint32(*c)
	const xToThe8 = 1 << (31 - 8)
	for factor := uint32(xToThe8); n > 0; n >>= 1 {
		if n&1 == 1 {
			register = multiply(register, factor)
		}
		factor = multiply(factor, factor)
	}
	*c = Checksum(^register)
}

// multiply returns the product of two polynomials modulo CRC-32C's. The top bit is the lowest term.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		if a>>31 == 1 {
			product ^= b
		}
		b = b>>1 ^ crc32.Castagnoli*(b&1)
	}
	return product
}
