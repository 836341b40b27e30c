//go:build awf_release

package workers

import (
	"embed"
	"io/fs"
)

// scripts/build overlays these files on the package; they are never in the tree.
//
//go:embed awf-worker-*.gz
var embedded embed.FS

func released() fs.FS { return embedded }
