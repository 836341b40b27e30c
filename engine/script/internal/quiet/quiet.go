// Package quiet drops the warning that Starlark logs during its initialization when it cannot
// reserve 4 GiB of addresses, as under ulimit -v. Starlark works all the same.
//
// Go initializes the packages whose imports are ready in the order of their paths. This one
// comes before go.starlark.net/starlark as long as it imports nothing which that does not.
package quiet

import (
	"bytes"
	"io"
	"log"
)

// filter passes on every line of the standard logger but the warning.
type filter struct{ next io.Writer }

func (f filter) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("Starlark failed to allocate")) {
		return len(line), nil
	}
	return f.next.Write(line)
}

func init() { log.SetOutput(filter{next: log.Writer()}) }

// End gives the standard logger its writer back, unless another has been set meanwhile.
func End() {
	if f, ok := log.Writer().(filter); ok {
		log.SetOutput(f.next)
	}
}
