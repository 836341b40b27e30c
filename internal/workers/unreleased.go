//go:build !awf_release

package workers

import "io/fs"

// released returns the workers that a release embeds: in this build, none.
func released() fs.FS { return nil }
