//go:build awf_nosource

package awf

import "io/fs"

// awfSource is left out of a release, and of the awf that is sent to a host.
var awfSource fs.FS
