//go:build !unix

package fdlimit

import "math"

// limit returns the largest number, since this system sets no limit that a list could reach.
func limit() uint64 { return math.MaxUint64 }
